package serial

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"tendril/sensors"
	"tendril/sensors/fields"
	"tendril/sensors/tty"
)

// meter is an instrument that answers queries.
type meter struct{ *device }

func (m meter) Read(ctx context.Context) (sensors.Values, error) {
	values, err := m.measure(ctx)
	if err != nil {
		return nil, unavailable(err)
	}
	return values, nil
}

func (m meter) Probe(ctx context.Context) (string, error) {
	values, err := m.measure(ctx)
	return tty.Finding(fields.Describe(m.Fields(), values), err)
}

func (m meter) measure(ctx context.Context) (sensors.Values, error) {
	l, err := m.wire.connect()
	if err != nil {
		return nil, err
	}
	all := sensors.Values{}
	var problem error
	for _, s := range m.sources {
		if err := l.ask(ctx, m.manner, s.query, s.Take); err != nil && !errors.Is(err, errGarbled) {
			return nil, err
		}
		values, err := s.Values()
		maps.Copy(all, values)
		problem = cmp.Or(problem, err)
	}
	if len(all) == 0 {
		return nil, problem
	}
	return all, nil
}
