package bootclock

import (
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Since returns the time since boot. Unlike Go's monotonic clock it counts
// suspend, so a command sent before a laptop slept is late when it wakes.
func Since() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // fails only for an unknown clock
	return time.Duration(now.Nano())
}

// ID names the boot that the clock counts from. Readings under different IDs
// cannot be compared.
func ID() string {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return processID()
	}
	return strings.TrimSpace(string(id))
}
