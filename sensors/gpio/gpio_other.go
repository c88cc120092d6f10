//go:build !linux

package gpio

import (
	"errors"

	"tendril/sensors"
	"tendril/sensors/board"
)

func newDevice(_ string, _ inputOptions, _ bool, release func()) (sensors.Device, error) {
	release()
	return nil, errors.New("the gpio driver needs Linux")
}

// Discover finds nothing on this system.
func Discover() []board.Hardware { return nil }
