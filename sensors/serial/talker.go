package serial

import (
	"context"
	"time"

	"tendril/sensors"
	"tendril/sensors/fields"
	"tendril/sensors/tty"
)

// probeFor outlasts the restart of a board that opening its port resets.
const probeFor = 4 * time.Second

// talker is an instrument that prints lines by itself.
type talker struct{ *device }

func (t talker) Watch(ctx context.Context, sink sensors.Sink) error {
	l, err := t.wire.connect()
	if err == nil {
		err = t.sources[0].Follow(sink, func(each func(string)) error {
			defer l.listen(each)()
			return wait[any](ctx, l, nil)
		})
	}
	return unavailable(err)
}

func (t talker) Probe(ctx context.Context) (string, error) {
	l, err := t.wire.connect()
	if err != nil {
		return tty.Finding("", err)
	}
	ctx, heard := context.WithTimeout(ctx, probeFor)
	defer heard()
	gauge := t.sources[0]
	defer l.listen(func(line string) {
		if gauge.Take(line) {
			heard()
		}
	})()
	<-ctx.Done()
	values, err := gauge.Values()
	return fields.Describe(t.Fields(), values), err
}
