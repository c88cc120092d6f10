package lines

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"time"

	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/fields"
	"tendril/sensors/scalar"
)

// Gauge holds the latest values that a device's lines have given. It is safe for
// concurrent use.
type Gauge struct {
	layout Layout
	fields []field
	faults *fields.Faults

	mu       sync.Mutex
	latest   map[string]sample
	problem  error // the latest, to say why there is no value
	mismatch error // between the latest header and the config
}

type sample struct {
	value any
	until time.Time
}

// New checks a layout and its fields. With none, there is one called "value".
func New(layout Layout, listed []Field, log *slog.Logger) (*Gauge, error) {
	if len(listed) == 0 {
		listed = []Field{{Name: "value", Quantity: layout.Quantity}}
	} else if layout.Quantity != (Quantity{}) {
		return nil, errors.New("with a list of fields, type, unit, suffix, scale and offset belong to each field")
	}
	g := &Gauge{layout: layout, faults: fields.NewFaults(log), latest: map[string]sample{}}
	for i, entry := range listed {
		f, err := newField(entry, i+1, layout.Format)
		if err != nil {
			return nil, fmt.Errorf("the field %.64q: %w", entry.Name, err)
		}
		g.fields = append(g.fields, f)
	}
	if err := errors.Join(g.layout.resolve(g.fields), fields.Check(g.Fields())); err != nil {
		return nil, err
	}
	return g, nil
}

// Fields is as in [sensors.Device].
func (g *Gauge) Fields() (list []nodeproto.Field) {
	for _, f := range g.fields {
		list = append(list, nodeproto.Field{Name: f.Name, Type: f.format.Type, Unit: f.Unit})
	}
	return list
}

// Take reads one line, and reports whether it said anything about a field. A bad
// line changes no value.
func (g *Gauge) Take(line string) bool {
	text, meant := strings.CutPrefix(strings.Trim(line, " \ufeff\x02\x03"), g.layout.Prefix) // STX and ETX frame many a balance's line
	if !meant || strings.TrimSpace(text) == "" {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(line) > MaxLine {
		g.note("", line, fmt.Errorf("it is over the limit of %d bytes", MaxLine))
		return false
	}
	return g.take(text)
}

// TakeAll reads a program's whole output, in which later lines win. JSON may
// also be one document over many lines.
func (g *Gauge) TakeAll(output string) error {
	text, err := scalar.Decode(output)
	if err != nil {
		return err
	}
	if g.layout.Format == "json" && json.Valid([]byte(text)) {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.take(text)
	} else {
		_ = Scan(strings.NewReader(text+"\n"), func(line string) { g.Take(line) }) // it can only end
	}
	return nil
}

func (g *Gauge) take(line string) bool {
	if is, mismatch := g.layout.header(line, g.fields); is {
		g.mismatch = mismatch
		return false
	}
	textOf, err := g.layout.split(line)
	if err = cmp.Or(g.mismatch, err); err != nil {
		g.note("", line, err)
		return false
	}
	news := map[string]sample{}
	for _, f := range g.fields {
		text := strings.TrimSpace(textOf(f))
		if text == "" {
			g.note(f.Name, line, fmt.Errorf("it has nothing for %s", f.Name))
			continue
		}
		value, err := f.parse(text, g.layout.Decimal)
		switch {
		case err == nil:
			news[f.Name] = sample{value, time.Now().Add(g.layout.Silence)}
		case errors.Is(err, errNoReading): // the last value would now be a lie
			news[f.Name] = sample{}
			g.note(f.Name, line, fmt.Errorf("%s: %w", f.Name, err))
		default: // a header, a banner or noise, so its other cells are worth nothing either
			g.note("", line, fmt.Errorf("%s: %w", f.Name, err))
			return false
		}
	}
	maps.Copy(g.latest, news)
	return len(news) > 0
}

func (g *Gauge) note(field, line string, err error) {
	g.problem = fmt.Errorf("the line %.80q: %w", line, err)
	g.faults.Report(field, g.problem)
}

// Values returns those that still count. With none, it says why.
func (g *Gauge) Values() (sensors.Values, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	values, _ := g.current()
	switch {
	case len(values) > 0:
		return values, nil
	case g.problem != nil:
		return nil, g.problem
	default:
		return nil, errors.New("no line with a reading has come")
	}
}

// current also says how long it will be until the first of them lapses.
func (g *Gauge) current() (values sensors.Values, lapse time.Duration) {
	values, lapse = sensors.Values{}, g.layout.Silence
	for name, s := range g.latest {
		if left := time.Until(s.until); left > 0 {
			values[name], lapse = s.value, min(lapse, left)
		}
	}
	return values, lapse
}
