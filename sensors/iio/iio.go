// Package iio is the driver for sensors and converters that the kernel's
// Industrial I/O subsystem drives.
package iio

import (
	"errors"
	"regexp"
	"strings"

	"tendril/sensors/board"
	"tendril/sensors/board/class"
)

// Class opens and discovers IIO devices.
var Class = &class.Class{
	Driver:    "iio",
	Members:   "sys/bus/iio/devices/iio:device*",
	Attribute: regexp.MustCompile(`^in_(.+)_(?:input|raw)$`),
	Read:      read,
	Units: map[string]class.Unit{
		"accel":            {Symbol: "m/s²", Factor: 1},
		"angl":             {Symbol: "rad", Factor: 1},
		"anglvel":          {Symbol: "rad/s", Factor: 1},
		"concentration":    {Symbol: "ppm", Factor: 1e4}, // from percent
		"current":          {Symbol: "A", Factor: 1e-3},
		"distance":         {Symbol: "m", Factor: 1},
		"humidityrelative": {Symbol: "%", Factor: 1e-3},
		"illuminance":      {Symbol: "lx", Factor: 1},
		"intensity":        {Factor: 1},
		"magn":             {Symbol: "µT", Factor: 100}, // from gauss
		"power":            {Symbol: "W", Factor: 1e-3},
		"pressure":         {Symbol: "hPa", Factor: 10}, // from kPa
		"proximity":        {Factor: 1},
		"resistance":       {Symbol: "Ω", Factor: 1},
		"temp":             {Symbol: "°C", Factor: 1e-3},
		"uvindex":          {Factor: 1},
		"voltage":          {Symbol: "V", Factor: 1e-3},
	},
}

// read prefers the value that the kernel has already converted.
func read(member board.Dir, channel, kind string) (float64, error) {
	if converted := "in_" + channel + "_input"; member.Has(converted) {
		return member.Number(converted)
	}
	if strings.Contains(channel, "-") { // differential channels share among themselves
		kind += "-" + kind
	}
	setting := func(name string, otherwise float64) (float64, error) {
		for _, attribute := range []string{"in_" + channel + "_" + name, "in_" + kind + "_" + name, "in_" + name, name} {
			if member.Has(attribute) {
				return member.Number(attribute)
			}
		}
		return otherwise, nil
	}
	raw, rawErr := member.Number("in_" + channel + "_raw")
	offset, offsetErr := setting("offset", 0)
	scale, scaleErr := setting("scale", 1)
	return (raw + offset) * scale, errors.Join(rawErr, offsetErr, scaleErr)
}
