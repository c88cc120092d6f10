//go:build lean

package edge

import (
	"errors"

	"tendril/sensors"
)

func heavyDrivers() map[string]sensors.Opener {
	absent := func(sensors.Config) (sensors.Device, error) {
		return nil, errors.New("the lean build leaves out the hass, mqtt and screen drivers")
	}
	return map[string]sensors.Opener{"hass": absent, "mqtt": absent, "screen": absent}
}
