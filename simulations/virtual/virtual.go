// Package virtual has drivers for devices that exist only in memory. They run in
// a real edge, under its guard, interlocks and reflexes.
package virtual

import (
	"time"

	"tendril/internal/bootclock"
	"tendril/sensors"
)

// Drivers returns the virtual drivers. Those of one call share one greenhouse,
// which outlives a reload of the config as a real one would.
func Drivers() map[string]sensors.Opener {
	house := newGreenhouse()
	return map[string]sensors.Opener{
		"virtual-thermometer": driver(func() sensors.Device { return thermometer{house: house} }),
		"virtual-camera":      driver(func() sensors.Device { return newCamera(house) }),
		"virtual-fan":         driver(func() sensors.Device { return house.control(fan) }),
		"virtual-lamp":        driver(func() sensors.Device { return house.control(lamp) }),
		"virtual-vent":        driver(func() sensors.Device { return house.control(vent) }),
		"virtual-switch":      driver(func() sensors.Device { return &relay{changed: func(bool) {}} }),
	}
}

// driver is the opener of a device with no options.
func driver(open func() sensors.Device) sensors.Opener {
	return func(c sensors.Config) (sensors.Device, error) { return open(), c.Decode(&struct{}{}) }
}

// NoDate is the system clock of a board with no battery and no NTP, which takes
// each boot to be the start of 1970.
func NoDate() (now time.Time, trusted bool) { return time.Unix(0, 0).Add(bootclock.Since()), false }
