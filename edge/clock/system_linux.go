package clock

import (
	"time"

	"golang.org/x/sys/unix"
)

// Kernel is the [System] that trusts the date while NTP, or the like, keeps it.
func Kernel() (time.Time, bool) {
	state, err := unix.Adjtimex(&unix.Timex{})
	return time.Now(), err == nil && state != unix.TIME_ERROR
}
