//go:build !linux

package bootclock

import "time"

var started = time.Now()

// Since returns the time since this process started.
func Since() time.Duration { return time.Since(started) }

// ID names the start that the clock counts from. Readings under different IDs
// cannot be compared.
func ID() string { return processID() }
