package edge

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Hardware is something attached to this machine.
type Hardware struct {
	Path string
	// Entry is a line for the list of devices in a config.
	Entry string
	// Passive is true if using it neither watches anyone nor changes anything.
	Passive bool
}

// Discover lists the hardware that the drivers can use as it is.
func Discover() (found []Hardware) {
	each := func(pattern string, entry func(i int, path string) Hardware) {
		paths, _ := filepath.Glob(pattern)
		for i, path := range paths {
			if hardware := entry(i, path); hardware.Entry != "" {
				found = append(found, hardware)
			}
		}
	}
	each("/dev/video*", func(i int, path string) Hardware {
		// A camera has further nodes, for metadata, whose index is not zero.
		sys := filepath.Join("/sys/class/video4linux", filepath.Base(path))
		if attribute(sys, "index") != "0" {
			return Hardware{}
		}
		return Hardware{Path: path, Entry: fmt.Sprintf("{id: cam%d, driver: camera, source: %s, about: %q}", i, path, attribute(sys, "name"))}
	})
	each("/sys/class/thermal/thermal_zone*/temp", func(i int, path string) Hardware {
		about := attribute(filepath.Dir(path), "type")
		return Hardware{Path: path, Passive: true, Entry: fmt.Sprintf(`{id: temp%d, driver: file, path: %s, scale: 0.001, unit: "°C", about: %q}`, i, path, about)}
	})
	each("/sys/class/leds/*/brightness", func(i int, path string) Hardware {
		return Hardware{Path: path, Entry: fmt.Sprintf("{id: led%d, driver: file, path: %q, writable: true, safe: 0}", i, path)}
	})
	return found
}

func attribute(dir, name string) string {
	text, _ := os.ReadFile(filepath.Join(dir, name))
	return strings.TrimSpace(string(text))
}
