// Package watch is the driver that reports changes to a file, or to the files
// in a folder.
//
// A notification from the system only says where to look. What is reported is
// the difference from what was there before, so one change is one event however
// many notifications it causes, and a lost notification loses no change.
package watch

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"tendril/internal/config"
	"tendril/nodeproto"
	"tendril/sensors"
)

// The most that one device follows. Beyond either, it is unavailable.
const (
	maxFolders = 4096
	maxFiles   = 50_000
)

type options struct {
	Path      string `json:"path"`
	Recursive bool   `json:"recursive"`
	Include   globs  `json:"include"`
	Exclude   globs  `json:"exclude"`
}

type device struct {
	options
	log *slog.Logger

	watching sync.Mutex
	known    files // nil before the first look; kept across calls of Watch
}

// Open makes a [sensors.Watcher] with the events "changed" and "overflow", and
// the field "files".
func Open(c sensors.Config) (sensors.Device, error) {
	d := &device{log: c.Log}
	if err := c.Decode(&d.options); err != nil {
		return nil, err
	}
	if d.Path == "" {
		return nil, errors.New("the watch driver needs a path")
	}
	if err := errors.Join(d.Include.check(), d.Exclude.check()); err != nil {
		return nil, err
	}
	d.Path = config.Path(c.Dir, d.Path)
	return d, nil
}

func (d *device) Fields() []nodeproto.Field {
	return []nodeproto.Field{{Name: "files", Type: nodeproto.Number}}
}

func (d *device) Close() error { return nil }

func (d *device) Watch(ctx context.Context, sink sensors.Sink) error {
	d.watching.Lock()
	defer d.watching.Unlock()
	for ctx.Err() == nil {
		r := &round{device: d, sink: sink, place: locate(d.Path), folders: map[string]bool{}}
		if err := r.run(ctx); err != nil && ctx.Err() == nil {
			return nodeproto.Fail(nodeproto.CodeUnavailable, "watch %s: %v", d.Path, err)
		}
	}
	return nil
}
