package edge

import (
	"fmt"
	"slices"

	"tendril/internal/config"
	"tendril/sensors/board"
	"tendril/sensors/chips"
	"tendril/sensors/gpio"
	"tendril/sensors/hwmon"
	"tendril/sensors/iio"
	"tendril/sensors/onewire"
	"tendril/sensors/pwm"
)

// Hardware is something attached to this machine.
type Hardware = board.Hardware

// placeKeys are the keys by which an entry says which hardware it means.
var placeKeys = []string{"path", "source", "port", "name", "parent", "serial", "bus", "address", "spi", "chip", "channel", "line"}

// Discover lists the hardware that the drivers can use as it is. It changes nothing.
func Discover() []Hardware { return slices.Concat(discoverIn(board.Root), gpio.Discover()) }

func discoverIn(root board.Dir) []Hardware {
	return slices.Concat(
		cameras(root), thermalZones(root), leds(root), serialPorts(root),
		hwmon.Class.Discover(root), iio.Class.Discover(root), onewire.Discover(root), pwm.Discover(root), chips.Discover(root),
	)
}

// Unlisted returns the entries for what was found and is not among devices.
func Unlisted(found []Hardware, devices []config.Section) []string {
	var listed []string
	for _, entry := range devices {
		listed = append(listed, placeOf(entry))
	}
	entries := []string{}
	for _, hardware := range found {
		if entry, err := config.Parse(ConfigFile, []byte(hardware.Entry), config.Env{}); err == nil && !slices.Contains(listed, placeOf(entry)) {
			entries = append(entries, hardware.Entry)
		}
	}
	return entries
}

func placeOf(entry config.Section) string {
	values := make([]string, len(placeKeys))
	for i, key := range placeKeys {
		_ = entry.Key(key).Decode(&values[i]) // most drivers lack most keys
	}
	return fmt.Sprintf("%q", values)
}

func cameras(root board.Dir) (found []Hardware) {
	for i, node := range root.Glob("dev/video*") {
		// A camera has further nodes, for metadata, whose index is not zero.
		if sys := root.In("sys/class/video4linux").In(node.Name()); sys.Text("index") == "0" {
			found = append(found, Hardware{Path: string(node), Entry: fmt.Sprintf("{id: cam%d, driver: camera, source: %s, about: %q}", i, node, sys.Text("name"))})
		}
	}
	return found
}

func thermalZones(root board.Dir) (found []Hardware) {
	for i, file := range root.Glob("sys/class/thermal/thermal_zone*/temp") {
		entry := fmt.Sprintf(`{id: temp%d, driver: file, path: %s, scale: 0.001, unit: "°C", about: %q}`, i, file, file.Text("../type"))
		found = append(found, Hardware{Path: string(file), Entry: entry, Passive: true})
	}
	return found
}

func leds(root board.Dir) (found []Hardware) {
	for i, file := range root.Glob("sys/class/leds/*/brightness") {
		found = append(found, Hardware{Path: string(file), Entry: fmt.Sprintf("{id: led%d, driver: file, path: %q, writable: true, safe: 0}", i, file)})
	}
	return found
}

// serialPorts opens none of them, since that resets many boards.
func serialPorts(root board.Dir) (found []Hardware) {
	for i, port := range root.Glob("dev/serial/by-id/*") {
		found = append(found, Hardware{Path: string(port), Entry: fmt.Sprintf("{id: serial%d, driver: serial, port: %q, baud: 9600}", i, port)})
	}
	return found
}
