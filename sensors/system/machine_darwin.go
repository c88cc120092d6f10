package system

import (
	"encoding/binary"
	"math"
	"time"

	"golang.org/x/sys/unix"
)

func platform() deviceInfo {
	model, _ := unix.Sysctl("hw.model")
	version, _ := unix.Sysctl("kern.osproductversion")
	return deviceInfo{ModelIdentifier: model, SystemName: "macOS", SystemVersion: version}
}

func uptime() (time.Duration, bool) {
	var up unix.Timespec
	err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &up)
	return time.Duration(up.Nano()), err == nil
}

func load() (averages [3]float64, ok bool) {
	var fixed struct {
		Loads [3]uint32
		_     uint32
		Scale int64
	}
	raw, _ := unix.SysctlRaw("vm.loadavg")
	if _, err := binary.Decode(raw, binary.NativeEndian, &fixed); err != nil || fixed.Scale == 0 {
		return averages, false
	}
	for i, n := range fixed.Loads {
		averages[i] = math.Round(float64(n)/float64(fixed.Scale)*100) / 100
	}
	return averages, true
}

func memory() (capacity, bool) {
	total, _ := unix.SysctlUint64("hw.memsize")
	percentFree, err := unix.SysctlUint32("kern.memorystatus_level")
	if err != nil {
		return capacity{}, false
	}
	return capacityOf(total, total/100*uint64(percentFree))
}

// cpuTicks would take a Mach call, and so cgo.
func cpuTicks() (ticks, bool) { return ticks{}, false }
