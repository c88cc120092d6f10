package edge

import (
	"tendril/sensors"
	"tendril/sensors/camera"
	"tendril/sensors/file"
	"tendril/sensors/modbus"
	"tendril/sensors/screen"
	"tendril/sensors/script"
	"tendril/sensors/serial"
	"tendril/sensors/system"
	"tendril/sensors/watch"
)

// Drivers returns the drivers of this build, by the name that a config uses.
func Drivers() map[string]sensors.Opener {
	return map[string]sensors.Opener{
		"camera": camera.Open,
		"file":   file.Open,
		"modbus": modbus.Open,
		"screen": screen.Open,
		"script": script.Open,
		"serial": serial.Open,
		"system": system.Open,
		"watch":  watch.Open,
	}
}
