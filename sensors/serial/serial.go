// Package serial is the driver for instruments on a serial port, which either
// print lines by themselves or answer queries.
package serial

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"time"

	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/fields"
	"tendril/sensors/lines"
	"tendril/sensors/tty"
)

// maxTimeout leaves room to catch up and ask again within the node's 10 seconds.
const maxTimeout = 4 * time.Second

type options struct {
	tty.Settings
	lines.Layout
	Fields  []field       `json:"fields"`
	Query   string        `json:"query"`
	Set     string        `json:"set"`
	Newline string        `json:"newline"`
	Timeout time.Duration `json:"timeout"`
	SCPI    *bool         `json:"scpi"`
}

type field struct {
	lines.Field
	Query string `json:"query"`
}

// source is a gauge and the query that feeds it, if it needs one.
type source struct {
	*lines.Gauge
	query string
}

// device is what all three kinds have in common.
type device struct {
	wire    *wire
	leave   func() error
	manner  manner
	sources []source
}

// Open makes a [sensors.Sensor] if the config has queries, and otherwise a
// [sensors.Watcher]. With "set" it is also a [sensors.Output].
func Open(c sensors.Config) (sensors.Device, error) {
	o := options{Newline: "lf", Timeout: time.Second}
	if err := c.Decode(&o); err != nil {
		return nil, err
	}
	settings, err := o.Resolve(c.Dir)
	if err != nil {
		return nil, err
	}
	d := &device{}
	if d.sources, err = o.sources(c.Log); err != nil {
		return nil, err
	}
	if d.manner, err = o.manner(d.sources); err != nil {
		return nil, err
	}
	out, err := o.output(d)
	if err = errors.Join(err, fields.Check(d.Fields())); err != nil {
		return nil, err
	}
	d.wire, d.leave = wires.Join(settings, newWire)

	switch asks := len(d.sources) > 0 && d.sources[0].query != ""; {
	case len(d.sources) == 0:
		return mute{d, out}, nil
	case asks && out != nil:
		return settableMeter{meter{d}, out}, nil
	case asks:
		return meter{d}, nil
	case out != nil:
		return settableTalker{talker{d}, out}, nil
	default:
		return talker{d}, nil
	}
}

func (o *options) sources(log *slog.Logger) (sources []source, _ error) {
	if o.Format == "none" {
		if o.Set == "" || o.Query != "" || len(o.Fields) > 0 {
			return nil, errors.New("format: none is for a device with set, and no query or fields")
		}
		return nil, nil
	}
	if !slices.ContainsFunc(o.Fields, func(f field) bool { return f.Query != "" }) {
		var together []lines.Field
		for _, f := range o.Fields {
			together = append(together, f.Field)
		}
		gauge, err := lines.New(o.Layout, together, log)
		return []source{{gauge, o.Query}}, err
	}
	for _, f := range o.Fields {
		if f.Query == "" || o.Query != "" {
			return nil, errors.New("give a query to every field, or one to the device")
		}
		gauge, err := lines.New(o.Layout, []lines.Field{f.Field}, log)
		if err != nil {
			return nil, err
		}
		sources = append(sources, source{gauge, f.Query})
	}
	return sources, nil
}

func (o *options) manner(sources []source) (manner, error) {
	newline, known := map[string]string{"lf": "\n", "cr": "\r", "crlf": "\r\n", "none": ""}[strings.ToLower(o.Newline)]
	if !known {
		return manner{}, fmt.Errorf("the newline %.20q is not lf, cr, crlf or none", o.Newline)
	} else if o.Timeout <= 0 || o.Timeout > maxTimeout {
		return manner{}, fmt.Errorf("the timeout must be above 0 and %v at most", maxTimeout)
	}
	// To another kind of instrument, the letters of *IDN? could be commands.
	scpi := regexp.MustCompile(`^[*:]?[A-Za-z][A-Za-z0-9:]{2,}\?`)
	looksLikeIt := slices.ContainsFunc(sources, func(s source) bool { return scpi.MatchString(s.query) })
	return manner{newline: newline, timeout: o.Timeout, scpi: *cmp.Or(o.SCPI, &looksLikeIt)}, nil
}

func (d *device) Fields() (list []nodeproto.Field) {
	for _, s := range d.sources {
		list = append(list, s.Fields()...)
	}
	return list
}

func (d *device) Close() error { return d.leave() }

func unavailable(err error) error { return nodeproto.Fail(nodeproto.CodeUnavailable, "%v", err) }
