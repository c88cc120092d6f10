package gpio

import (
	"context"
	"errors"
	"path/filepath"
	"sync"

	"github.com/warthog618/go-gpiocdev"

	"tendril/nodeproto"
	"tendril/sensors"
)

// output holds its line from the first Set until Close.
type output struct {
	line

	mu    sync.Mutex
	level *int // the last one set
	held  *gpiocdev.Line
}

func (*output) Fields() []nodeproto.Field {
	return []nodeproto.Field{{Name: "value", Type: nodeproto.Number}}
}

// Paths names every chip, since finding the right one would touch the hardware.
func (*output) Paths() []string {
	paths, _ := filepath.Glob("/dev/gpiochip*")
	return paths
}

func (o *output) Set(_ context.Context, level nodeproto.Level) error {
	if level != 0 && level != 1 {
		return nodeproto.Refuse(nodeproto.CodeBadArgs, "%v takes 0 or 1, not %v", o.pin, level)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.level = new(int(level))
	if o.held != nil && o.held.SetValue(*o.level) == nil {
		return nil
	}
	return o.take()
}

// Read also gives a chip that was replugged the level that the node believes it has.
func (o *output) Read(context.Context) (sensors.Values, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.level == nil {
		return nil, unavailable(errors.New("the output has not been set"))
	}
	if o.held != nil {
		if level, err := o.held.Value(); err == nil {
			return sensors.Values{"value": float64(level)}, nil
		}
	}
	if err := o.take(); err != nil {
		return nil, err
	}
	return sensors.Values{"value": float64(*o.level)}, nil
}

func (o *output) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.level = nil
	o.drop()
	return o.line.Close()
}

func (o *output) take() (err error) {
	o.drop()
	o.held, err = o.request(gpiocdev.AsOutput(*o.level))
	return err
}

func (o *output) drop() {
	if o.held != nil {
		_ = o.held.Close() // it fails only if closed twice
		o.held = nil
	}
}
