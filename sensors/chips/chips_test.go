package chips

import (
	"encoding/hex"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"periph.io/x/conn/v3"
	"periph.io/x/conn/v3/conntest"
	"periph.io/x/conn/v3/i2c"
	"periph.io/x/conn/v3/i2c/i2ctest"

	"tendril/sensors"
	"tendril/sensors/board/boardtest"
	"tendril/sensors/sensorstest"
)

// The worked example of the BMP280's datasheet, which comes to 25.08 °C and
// 100,653 Pa, and for humidity H1 to H6 = 75, 362, 0, 313, 50, 30. With a raw
// humidity of 30,000 the BME280's integer formula gives 55.00 %.
const (
	exampleTrim     = "706b 4367 18fc 7d8e 43d6 d00b 270b 8c00 f9ff 8c3c f8c6 7017 00 4b"
	exampleHumidity = "6a01 00 132903 1e"
	exampleResult   = "655ac0 7eed00"
)

// Each transfer is "REQUEST > ANSWER", in hex.
var conversations = map[string]struct {
	chip      Chip
	options   string
	transfers []string
	want      sensors.Values
	failure   string
}{
	"bme280": {
		chip: BME280, options: "bus: 1",
		transfers: []string{"d0 > 60", "88 >" + exampleTrim, "e1 >" + exampleHumidity, "f2 01", "f5 00", "f4 25", "f3 > 08", "f3 > 00", "f7 >" + exampleResult + "7530"},
		want:      sensors.Values{"temperature": 25.08, "pressure": 1006.53, "humidity": 55.0},
	},
	"bmp280 on SPI": {
		chip: BMP280, options: "spi: /dev/spidev0.1",
		transfers: []string{
			"d0 00 > ff 58", "88" + strings.Repeat("00", 26) + "> ff" + exampleTrim, "75 00", "74 25", "f3 00 > ff 00", "f7 000000 000000 > ff" + exampleResult,
		},
		want: sensors.Values{"temperature": 25.08, "pressure": 1006.53},
	},
	"bmp280 after a reset": {
		chip: BMP280, options: "{bus: 1, address: 0x77}",
		transfers: []string{"d0 > 58", "88 >" + exampleTrim, "f5 00", "f4 25", "f3 > 00", "f7 > 800000 800000"}, failure: "was reset",
	},
	"bmp280 sold as a bme280":    {chip: BME280, options: "bus: 1", transfers: []string{"d0 > 58"}, failure: "use the bmp280 driver"},
	"another chip is left alone": {chip: BME280, options: "bus: 1", transfers: []string{"d0 > 61"}, failure: "its id is 0x61"},
	"ads1115": {
		chip: ADS1115, options: "bus: 1",
		transfers: []string{"01 c383", "01 > 4383", "01 > c383", "00 > 6720"}, want: sensors.Values{"value": 3.3}, // 26,400 × 125 µV
	},
	"ads1115 differential": {
		chip: ADS1115, options: "{bus: 1, input: A2-A3, range: 0.256, scale: 1000, offset: 1, unit: mV}",
		transfers: []string{"01 bb83", "01 > bb83", "00 > c000"}, want: sensors.Values{"value": -127.0},
	},
	"ads1115 after a reset": {
		chip: ADS1115, options: "bus: 1",
		transfers: append([]string{"01 c383"}, slices.Repeat([]string{"01 > 8583"}, 5)...), failure: "does not finish",
	},
	"ina219": { // 11.98 V, and 20 mV across 2 mΩ
		chip: INA219, options: "{bus: 1, shunt: 0.002}",
		transfers: []string{"00 399b", "02 > 0000", "02 > 5d9a", "01 > 07d0"}, want: sensors.Values{"voltage": 11.98, "current": 10.0, "power": 119.8},
	},
	"ina219 backwards at 24 V": {
		chip: INA219, options: "bus: 1",
		transfers: []string{"00 399b", "02 > bb82", "01 > f060"}, want: sensors.Values{"voltage": 24.0, "current": -0.4, "power": -9.6},
	},
	"bh1750": { // 33,680 counts
		chip: BH1750, options: "bus: 1", transfers: []string{"01", "42", "65", "20", "> 8390"}, want: sensors.Values{"value": 28066.7},
	},
}

// playback is a chip that takes these transfers, in this order, and no others.
func playback(t *testing.T, w wiring, transfers []string) conn.Conn {
	decode := func(text string) []byte {
		data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	bus, port := &i2ctest.Playback{DontPanic: true}, &conntest.Playback{D: conn.Full, DontPanic: true}
	for _, transfer := range transfers {
		request, answer, _ := strings.Cut(transfer, ">")
		bus.Ops = append(bus.Ops, i2ctest.IO{Addr: uint16(w.Address), W: decode(request), R: decode(answer)})
		port.Ops = append(port.Ops, conntest.IO{W: decode(request), R: decode(answer)})
	}
	if w.SPI != "" {
		return port
	}
	return &i2c.Dev{Bus: bus, Addr: uint16(w.Address)}
}

func TestConversations(t *testing.T) {
	for name, c := range conversations {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := sensorstest.Open[device](t, c.chip.Open, t.TempDir(), c.options)
				got, err := d.measure(t.Context(), playback(t, d.wiring, c.transfers))
				if c.failure != "" {
					boardtest.Says(t, err, c.failure)
				} else if err != nil || !reflect.DeepEqual(got, c.want) || len(got) != len(d.Fields()) {
					t.Errorf("got %v, %v; want %v, with the fields %v", got, err, c.want, d.Fields())
				}
				for cut := range c.transfers {
					_, err := d.measure(t.Context(), wired{playback(t, d.wiring, c.transfers[:cut])})
					boardtest.Says(t, err, "check its wiring")
				}
			})
		})
	}
}

func TestBadOptions(t *testing.T) {
	boardtest.Refuses(t, BME280.Open, map[string]string{
		"{}":                            "either bus",
		"{bus: 1, spi: /dev/spidev0.0}": "either bus",
		"{bus: -1}":                     "bus must be",
		"{bus: 1, address: 76}":         "one of [0x76 0x77], not 0x4c",
		"{spi: /dev/null}":              "spi must be",
	})
	boardtest.Refuses(t, ADS1115.Open, map[string]string{
		"{spi: /dev/spidev0.0}": "has no SPI", "{bus: 1, input: A4}": "input must be", "{bus: 1, range: 5}": "range must be",
	})
	boardtest.Refuses(t, INA219.Open, map[string]string{"{bus: 1, shunt: 0}": "shunt must be"})
}

func TestDiscoveryKeepsOffWhatIsNotItsOwn(t *testing.T) {
	root := boardtest.Root(t, boardtest.Files{
		"sys/class/i2c-dev/i2c-0/name": "SMBus I801 adapter at f040", "sys/class/i2c-dev/i2c-1/name": "Synopsys DesignWare I2C adapter",
		"sys/bus/i2c/devices/1-0076/name": "bme280", "sys/bus/i2c/devices/1-0076/driver": "",
		"sys/bus/i2c/devices/1-0077/name": "bmp280", "sys/bus/i2c/devices/1-0040/name": "pca9685",
	})
	var got []string
	for _, hardware := range discover(root, func(w wiring) bool {
		if *w.Bus != 1 || w.Address == 0x76 || w.Address == 0x40 || w.Address == 0x50 {
			t.Errorf("it read %v", w)
		}
		return w.Address == 0x48 || w.Address == 0x77
	}) {
		got = append(got, hardware.Entry)
	}
	want := []string{
		"{id: chip0, driver: ads1115, bus: 1, address: 0x48}  # something answers here; check that it is: ads1115 or ina219",
		"{id: chip1, driver: bmp280, bus: 1, address: 0x77}  # something answers here; check that it is: bmp280",
	}
	if !slices.Equal(got, want) {
		t.Errorf("found %q", got)
	}
}
