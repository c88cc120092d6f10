//go:build lean

package edge

import (
	"errors"

	"tendril/internal/mqttlink"
	"tendril/sensors"
)

func hassDriver(brokers *mqttlink.Pool) sensors.Opener { return mqttDriver(brokers) }

func mqttDriver(*mqttlink.Pool) sensors.Opener {
	return func(sensors.Config) (sensors.Device, error) {
		return nil, errors.New("the lean build leaves out the hass and mqtt drivers")
	}
}
