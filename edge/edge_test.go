package edge_test

import (
	"context"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"tendril/edge"
	"tendril/edge/clock"
	"tendril/nodeproto"
	"tendril/sensors"
)

// device reads by a function, and tells of every level that it is set to.
type device struct {
	read   func() float64
	levels chan nodeproto.Level
}

func (d device) open(c sensors.Config) (sensors.Device, error) { return d, c.Decode(&struct{}{}) }
func (device) Close() error                                    { return nil }
func (device) Paths() []string                                 { return nil }

func (device) Fields() []nodeproto.Field {
	return []nodeproto.Field{{Name: "value", Type: nodeproto.Number}}
}

func (d device) Read(context.Context) (sensors.Values, error) {
	return sensors.Values{"value": d.read()}, nil
}

func (d device) Set(_ context.Context, level nodeproto.Level) error {
	d.levels <- level
	return nil
}

// deaf is a watcher that crashes once, and then never returns.
type deaf struct {
	sensors.Device
	calls *atomic.Int32
	hang  func()
}

func (d deaf) Watch(context.Context, sensors.Sink) error {
	if d.calls.Add(1) == 1 {
		panic("a bug")
	}
	d.hang()
	return nil
}

func TestFaultyDriversAndABlockedLogLeaveNothingOn(t *testing.T) {
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, edge.ConfigFile), []byte(`
devices:
  - {id: pump, driver: pump, writable: true, every: 10ms}
  - {id: stuck, driver: stuck}
  - {id: deaf, driver: deaf}
reflexes:
  - {id: r, when: pump.value > 0, do: [{command: output.set, args: {value: 1}}], undo: [{command: output.set, args: {value: 0}}]}
`), 0o600); err != nil {
		t.Fatal(err)
	}
	var reads atomic.Int32
	pump := device{levels: make(chan nodeproto.Level, 10), read: func() float64 {
		if reads.Add(1) == 5 {
			panic("a bug")
		}
		return 1
	}}
	hung := make(chan struct{}, 2)
	hang := func() { hung <- struct{}{}; <-t.Context().Done() }
	drivers := map[string]sensors.Opener{
		"pump":  pump.open,
		"stuck": device{read: func() float64 { hang(); return 0 }}.open,
		"deaf": func(c sensors.Config) (sensors.Device, error) {
			return deaf{device{}, new(atomic.Int32), hang}, c.Decode(&struct{}{})
		},
	}
	unread, log := io.Pipe()
	defer unread.Close()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error, 1)
	go func() {
		ended <- edge.Run(ctx, edge.Options{Home: home, Drivers: drivers, SystemClock: clock.Kernel, Log: slog.New(slog.NewTextHandler(log, nil))})
	}()

	// Safe at the start, on, undone while the reading is unavailable, on again, and safe at the stop.
	for i, want := range []nodeproto.Level{0, 1, 0, 1, 0} {
		if i == 4 {
			await(t, hung)
			await(t, hung)
			stop()
		}
		if got := await(t, pump.levels); got != want {
			t.Fatalf("write %d is %v, want %v", i, got, want)
		}
	}
	if err := await(t, ended); err != nil {
		t.Error(err)
	}
}

func await[T any](t *testing.T, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(time.Minute):
		t.Fatal("gave up waiting")
	}
	return value
}
