// Package sensorstest stands in for the node in the tests of drivers.
package sensorstest

import (
	"encoding/json"
	"log/slog"
	"path/filepath"
	"testing"

	"tendril/internal/config"
	"tendril/sensors"
)

// Config is the config of a device whose options are the YAML in options, as if
// it stood in a file in dir.
func Config(t testing.TB, dir, options string) sensors.Config {
	t.Helper()
	section, err := config.Parse(filepath.Join(dir, "edge.yaml"), []byte(options), config.Env{})
	if err != nil {
		t.Fatal(err)
	}
	var own struct {
		Writable bool `json:"writable"`
	}
	if err := section.Key("writable").Decode(&own.Writable); err != nil {
		t.Fatal(err)
	}
	return sensors.Config{
		Writable: own.Writable,
		Hidden:   func() []string { return []string{dir} },
		ID:       "test",
		Decode:   func(options any) error { return section.Decode(&own, options) },
		Dir:      dir,
		Log:      slog.New(slog.NewTextHandler(t.Output(), nil)),
	}
}

// Open opens a device with [Config] and returns it as a D, such as
// [sensors.Sensor]. It is closed when the test ends.
func Open[D any](t testing.TB, open sensors.Opener, dir, options string) D {
	t.Helper()
	device, err := open(Config(t, dir, options))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := device.Close(); err != nil {
			t.Errorf("Close() = %v", err)
		}
	})
	wanted, ok := device.(D)
	if !ok {
		t.Fatalf("%T lacks the methods that the test asks for", device)
	}
	return wanted
}

// Request is a call whose arguments are the JSON encoding of args.
func Request(t testing.TB, args any) sensors.Request {
	t.Helper()
	raw, err := json.Marshal(args)
	if err != nil {
		t.Fatal(err)
	}
	return sensors.Request{Args: raw}
}
