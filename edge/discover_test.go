//go:build linux

package edge

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tendril/edge/clock"
	"tendril/sensors/board/boardtest"
)

func TestWhatIsDiscoveredCanBePasted(t *testing.T) {
	found := discoverIn(boardtest.Root(t, boardtest.Files{
		"dev/video0": "", "sys/class/video4linux/video0/index": "0", "sys/class/video4linux/video0/name": `Cam: "HD"`,
		"dev/video1": "", "sys/class/video4linux/video1/index": "1",
		"sys/class/thermal/thermal_zone0/temp": "40000", "sys/class/thermal/thermal_zone0/type": "cpu-thermal",
		"sys/class/leds/mmc0::/brightness":            "0",
		"dev/serial/by-id/usb-FTDI_FT232R-if00-port0": "",
		"sys/class/hwmon/hwmon0/name":                 "pwmfan", "sys/class/hwmon/hwmon0/fan1_input": "900", "sys/class/hwmon/hwmon0/pwm1": "75",
		"sys/class/hwmon/hwmon1/name":          "nothing to read",
		"sys/bus/iio/devices/iio:device0/name": "ads1015", "sys/bus/iio/devices/iio:device0/in_voltage0-voltage1_raw": "1",
		"sys/bus/w1/devices/28-0316a2794bff/w1_slave": "", "sys/bus/w1/devices/w1_bus_master1/uevent": "",
		"sys/class/pwm/pwmchip0": "->../../devices/98000.pwm/pwm/pwmchip0", "sys/devices/98000.pwm/pwm/pwmchip0/npwm": "2",
		"dev/spidev0.0": "",
	}))
	home := t.TempDir()
	text := "devices:\n  - " + strings.Join(Unlisted(found, nil), "\n  - ")
	if err := os.WriteFile(filepath.Join(home, ConfigFile), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	n, err := newHost(Options{Home: home, Drivers: Drivers(), SystemClock: clock.Kernel, Log: slog.New(slog.DiscardHandler)}).build()
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	defer n.devices.Close()
	var ids []string
	for _, d := range n.devices.All {
		ids = append(ids, d.ID)
	}
	if want := strings.Fields("cam0 temp0 led0 serial0 hwmon0 iio0 probe0 pwm0 pwm1 chip0"); !slices.Equal(ids, want) {
		t.Errorf("the devices are %v, want %v", ids, want)
	}
	if left := Unlisted(found, n.settings.Devices[1:]); !slices.Equal(left, []string{found[0].Entry}) {
		t.Errorf("with all but the camera listed, it suggests %q", left)
	}
}
