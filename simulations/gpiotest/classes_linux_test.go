//go:build real

package gpiotest

import (
	"encoding/hex"
	"math"
	"math/bits"
	"os"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"tendril/edge"
	"tendril/sensors"
	"tendril/sensors/board"
	"tendril/sensors/board/boardtest"
	"tendril/simulations/rig"
)

// stub is the bus of i2c-stub, whose chips are plain memory.
const stub board.Dir = "/sys/bus/i2c/devices/i2c-0"

// poke stores a word in a register of a chip on the stub.
func poke(t *testing.T, address int, register byte, word uint16) {
	const setAddress, smbus, wordData = 0x0706, 0x0720, 3
	bus, err := os.OpenFile("/dev/i2c-0", os.O_RDWR, 0)
	rig.Check(t, err)
	defer bus.Close()
	rig.Check(t, unix.IoctlSetInt(int(bus.Fd()), setAddress, address))
	request := struct {
		read, register byte
		size           uint32
		data           *uint16
	}{0, register, wordData, &word}
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, bus.Fd(), smbus, uintptr(unsafe.Pointer(&request))); errno != 0 {
		t.Fatal(errno)
	}
}

// pasted opens what discovery suggests for a driver.
func pasted(t *testing.T, driver string) sensors.Sensor {
	for _, found := range edge.Discover() {
		if strings.Contains(found.Entry, "driver: "+driver) {
			set, err := open(t, t.TempDir(), found.Entry)
			rig.Check(t, err)
			return set.All[0].Hardware.(sensors.Sensor)
		}
	}
	t.Fatalf("no %s among %v", driver, edge.Discover())
	return nil
}

func testHwmon(t *testing.T) {
	poke(t, 0x48, 0, bits.ReverseBytes16(0xe700)) // -25 °C
	put(t, stub.In("new_device"), "lm75 0x48")
	thermometer := pasted(t, "hwmon")
	boardtest.Reads(t, thermometer, sensors.Values{"value": -25.0})

	put(t, stub.In("delete_device"), "0x48")
	boardtest.Fails(t, thermometer, `no hwmon device is named "lm75"`)
	poke(t, 0x48, 0, bits.ReverseBytes16(0x1980))
	put(t, stub.In("new_device"), "lm75 0x48")
	boardtest.Reads(t, thermometer, sensors.Values{"value": 25.5})
	boardtest.Reads(t, device[sensors.Sensor](t, "driver: hwmon, name: lm75, parent: 0-0048, channels: temp1"), sensors.Values{"value": 25.5})
}

// The kernel's driver is given the worked example of the BMP280's datasheet.
func testIIO(t *testing.T) {
	for first, memory := range map[byte]string{0xd0: "58", 0x88: "706b436718fc7d8e43d6d00b270b8c00f9ff8c3cf8c67017", 0xf7: "655ac07eed00"} {
		content, err := hex.DecodeString(memory)
		rig.Check(t, err)
		for i, b := range content {
			poke(t, 0x76, first+byte(i), uint16(b))
		}
	}
	put(t, stub.In("new_device"), "bmp280 0x76")
	values, err := pasted(t, "iio").Read(t.Context())
	if pressure, _ := values["pressure"].(float64); values["temp"] != 25.08 || math.Abs(pressure-1006.53) > 0.005 {
		t.Errorf("Read() = %v, %v; want 25.08 °C and 1006.53 hPa", values, err)
	}

	boardtest.Fails(t, device[sensors.Sensor](t, "driver: bmp280, bus: 0, address: 0x76"), "the kernel drives it as bmp280")
	boardtest.Fails(t, device[sensors.Sensor](t, "driver: bh1750, bus: 0"), "at 0x23 on /dev/i2c-0: no answer")
	boardtest.Fails(t, device[sensors.Sensor](t, "driver: bh1750, bus: 9"), "there is no such bus")
}
