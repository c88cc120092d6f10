//go:build !linux

package clock

import "time"

// Kernel is the [System] of machines that have a battery and set their own date.
func Kernel() (time.Time, bool) { return time.Now(), true }
