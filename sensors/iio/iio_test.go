package iio_test

import (
	"testing"

	"tendril/sensors"
	"tendril/sensors/board/boardtest"
	"tendril/sensors/iio"
	"tendril/sensors/sensorstest"
)

func TestOffsetsScalesAndUnits(t *testing.T) {
	root := boardtest.Root(t, nil)
	boardtest.Plug(t, root.In("sys/bus/iio/devices/iio:device2"), boardtest.Files{
		"name": "combo",
		// The offset comes before the scale.
		"in_temp_raw": "-3400", "in_temp_offset": "12420", "in_temp_scale": "2.5",
		// A channel's own scale wins over that of its kind.
		"in_voltage0_raw": "1000", "in_voltage1_raw": "1000", "in_voltage_scale": "2", "in_voltage1_scale": "0.125",
		"in_voltage0-voltage1_raw": "-10", "in_voltage-voltage_scale": "4",
		"in_accel_z_raw": "16384", "in_accel_scale": "0.000598",
		// A converted value is not scaled again.
		"in_pressure_input": "100.653", "in_pressure_raw": "1", "in_pressure_scale": "7",
		"in_proximity_raw": "12",
		"in_magn_x_raw":    "5", "in_magn_scale": "broken",
	})
	sensor := sensorstest.Open[sensors.Sensor](t, iio.Class.Opener(root), t.TempDir(),
		"{name: combo, channels: [temp, voltage0, voltage1, voltage0-voltage1, accel_z, pressure, proximity, magn_x, accel_y]}")
	boardtest.Reads(t, sensor, sensors.Values{
		"temp": 22.55, "voltage0": 2.0, "voltage1": 0.125, "voltage0_voltage1": -0.04, "accel_z": 9.797632, "pressure": 1006.53, "proximity": 12.0,
	})
}
