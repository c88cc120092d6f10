//go:build !lean

package edge

import (
	"tendril/internal/mqttlink"
	"tendril/sensors"
	"tendril/sensors/hass"
	"tendril/sensors/mqtt"
)

func hassDriver(brokers *mqttlink.Pool) sensors.Opener { return hass.Opener(brokers) }
func mqttDriver(brokers *mqttlink.Pool) sensors.Opener { return mqtt.Opener(brokers) }
