package hwmon_test

import (
	"testing"

	"tendril/sensors"
	"tendril/sensors/board"
	"tendril/sensors/board/boardtest"
	"tendril/sensors/hwmon"
	"tendril/sensors/sensorstest"
)

func open(t *testing.T, root board.Dir, options string) sensors.Sensor {
	return sensorstest.Open[sensors.Sensor](t, hwmon.Class.Opener(root), t.TempDir(), options)
}

func TestUnitsAndFaults(t *testing.T) {
	root := boardtest.Root(t, nil)
	boardtest.Plug(t, root.In("sys/class/hwmon/hwmon3"), boardtest.Files{
		"name": "psu", "temp1_input": "-5250", "in0_input": "12034", "curr1_input": "300", "fan1_input": "1450",
		"power1_average": "3610000", "temp2_input": "127000", "temp2_fault": "1", "temp3_input": "NaN",
	})
	boardtest.Reads(t, open(t, root, "{name: psu, channels: [temp1, temp2, temp3, in0, curr1, fan1, power1]}"),
		sensors.Values{"temp1": -5.25, "in0": 12.034, "curr1": 0.3, "fan1": 1450.0, "power1": 3.61})
	boardtest.Fails(t, open(t, root, "{name: psu, channels: temp2}"), "fault on temp2")
	boardtest.Fails(t, open(t, root, "{name: psu, channels: temp3}"), "not a number")
	boardtest.Fails(t, open(t, root, "{name: pus, channels: temp1}"), `did you mean "psu"`)
}

func TestADeviceIsFollowedToItsNewNumber(t *testing.T) {
	root := boardtest.Root(t, nil)
	class := root.In("sys/class/hwmon")
	boardtest.Plug(t, class, boardtest.Files{"hwmon0/name": "lm75", "hwmon0/temp1_input": "21500"})
	sensor := open(t, root, "{name: lm75, channels: temp1}")
	boardtest.Reads(t, sensor, sensors.Values{"value": 21.5})
	boardtest.Plug(t, class, boardtest.Files{"hwmon0/name": "nvme"})
	boardtest.Fails(t, sensor, `no hwmon device is named "lm75"`)
	boardtest.Plug(t, class, boardtest.Files{"hwmon1/name": "lm75", "hwmon1/temp1_input": "22000"})
	boardtest.Reads(t, sensor, sensors.Values{"value": 22.0})
}

func TestNamesakesAreToldApartByTheirParents(t *testing.T) {
	root := boardtest.Root(t, boardtest.Files{
		"sys/class/hwmon/hwmon0": "->../../devices/1-0048/hwmon/hwmon0", "sys/devices/1-0048/hwmon/hwmon0/name": "lm75",
		"sys/class/hwmon/hwmon1": "->../../devices/1-0049/hwmon/hwmon1", "sys/devices/1-0049/hwmon/hwmon1/name": "lm75",
		"sys/devices/1-0049/hwmon/hwmon1/temp1_input": "30000",
	})
	boardtest.Fails(t, open(t, root, "{name: lm75, channels: temp1}"), "parent: 1-0048 or 1-0049")
	boardtest.Fails(t, open(t, root, "{name: lm75, parent: 1-004a, channels: temp1}"), `has the parent "1-004a"`)
	boardtest.Reads(t, open(t, root, "{name: lm75, parent: 1-0049, channels: temp1}"), sensors.Values{"value": 30.0})
}

func TestBadOptions(t *testing.T) {
	boardtest.Refuses(t, hwmon.Class.Opener(board.Root), map[string]string{
		"{name: a}":                           "1 to 64 channels",
		"{channels: temp1}":                   "needs a name",
		"{name: a, channels: [heat1]}":        "must start with one of curr",
		"{name: a, channels: [temp1/../x]}":   "must start with",
		"{name: a, channels: [temp1, temp1]}": "listed twice",
	})
}
