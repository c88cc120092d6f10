//go:build real

package gpiotest

import (
	"testing"

	"golang.org/x/sys/unix"

	"tendril/internal/vmtest"
	"tendril/sensors"
	"tendril/simulations/rig"
)

// One boot serves all, since booting costs more than any of them.
func TestRealKernel(t *testing.T) {
	vmtest.Run(t, []string{"gpio-sim", "i2c-dev", "i2c-stub chip_addr=0x48,0x76", "lm75", "bmp280-i2c"}, func(t *testing.T) {
		rig.Check(t, unix.Mount("configfs", "/sys/kernel/config", "configfs", 0, ""))
		rig.Check(t, unix.Mount("tracefs", string(tracing), "tracefs", 0, ""))
		t.Run("an output never glitches", testNoGlitch)
		t.Run("no pulse is lost", testPulses)
		t.Run("debounce", testDebounce)
		t.Run("counting", testCounting)
		t.Run("errors name the cause", testErrors)
		t.Run("replugging", testReplug)
		t.Run("a node and its hub", testNode)
		t.Run("hwmon", testHwmon)
		t.Run("iio", testIIO)
	})
}

// device opens one entry and returns its driver as a D.
func device[D any](t *testing.T, options string) D {
	t.Helper()
	set, err := open(t, t.TempDir(), "{id: it, "+options+"}")
	rig.Check(t, err)
	return set.All[0].Hardware.(D)
}

type output interface {
	sensors.Output
	sensors.Sensor
	sensors.Prober
}
