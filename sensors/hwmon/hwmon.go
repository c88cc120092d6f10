// Package hwmon is the driver for the kernel's hardware monitors: temperatures,
// fans and supplies.
package hwmon

import (
	"fmt"
	"regexp"

	"tendril/sensors/board"
	"tendril/sensors/board/class"
)

// Class opens and discovers hwmon devices.
var Class = &class.Class{
	Driver:    "hwmon",
	Members:   "sys/class/hwmon/hwmon*",
	Attribute: regexp.MustCompile(`^([a-z]+\d+)_(?:input|average)$`),
	Read:      read,
	Units: map[string]class.Unit{
		"curr":     {Symbol: "A", Factor: 1e-3},
		"energy":   {Symbol: "J", Factor: 1e-6},
		"fan":      {Symbol: "rpm", Factor: 1},
		"humidity": {Symbol: "%", Factor: 1e-3},
		"in":       {Symbol: "V", Factor: 1e-3},
		"power":    {Symbol: "W", Factor: 1e-6},
		"temp":     {Symbol: "°C", Factor: 1e-3},
	},
}

func read(member board.Dir, channel, _ string) (float64, error) {
	switch {
	case member.Text(channel+"_fault") == "1": // the input still holds a number
		return 0, fmt.Errorf("the kernel reports a fault on %s; check its wiring", channel)
	case !member.Has(channel+"_input") && member.Has(channel+"_average"):
		return member.Number(channel + "_average")
	}
	return member.Number(channel + "_input")
}
