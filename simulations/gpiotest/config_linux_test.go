package gpiotest

import (
	"log/slog"
	"path/filepath"
	"testing"

	"tendril/edge"
	"tendril/edge/devices"
	"tendril/internal/config"
	"tendril/sensors/board/boardtest"
	"tendril/simulations/rig"
)

// open opens the entries as a node in home does. They are closed when the test ends.
func open(t *testing.T, home, entries string) (*devices.Set, error) {
	t.Helper()
	file, err := config.Parse(filepath.Join(home, edge.ConfigFile), []byte("devices: ["+entries+"]"), config.Env{})
	rig.Check(t, err)
	var settings struct {
		Devices []config.Section `json:"devices"`
	}
	rig.Check(t, file.Decode(&settings))
	set, err := devices.Open(settings.Devices, edge.Drivers(), func(string, string, map[string]any) {}, slog.New(slog.DiscardHandler))
	if err == nil {
		t.Cleanup(func() { rig.Check(t, set.Close()) })
	}
	return set, err
}

func TestBadEntries(t *testing.T) {
	for options, words := range map[string]string{
		"about: nothing":                        "either a pin",
		"line: 3":                               "either a pin",
		"pin: A, chip: 0, line: 3":              "either a pin",
		"chip: 0, line: -1":                     "line must be",
		"pin: A, pull: sideways":                "pull must be",
		"pin: A, count: true":                   "count must be",
		"pin: A, debounce: 1h":                  "debounce must be",
		"pin: A, window: 1s":                    "window needs count",
		"pin: A, count: both, window: 1ms":      "window must be",
		"pin: A, writable: true, debounce: 5ms": `unknown key "debounce"`,
		"pin: A, writable: perhaps":             "not true or false",
		"pin: A, activelo: true":                `did you mean "activeLow"`,

		"pin: A}, {id: b, driver: gpio, pin: A, writable: true": "pin A is already used by the device a",
	} {
		_, err := open(t, t.TempDir(), "{id: a, driver: gpio, "+options+"}")
		boardtest.Says(t, err, words)
	}
}

func TestANewConfigMayGiveAPinAnotherName(t *testing.T) {
	home := t.TempDir()
	running, err := open(t, home, "{id: fan, driver: gpio, chip: absent, line: 1, writable: true}")
	rig.Check(t, err)
	boardtest.Says(t, running.Outputs.Rest(), "fan is not at its safe level")
	defer running.Outputs.Close()
	_, err = open(t, home, "{id: blower, driver: gpio, chip: absent, line: 1, writable: true}")
	rig.Check(t, err)
}
