// Package modbus is the driver for one unit on a Modbus RTU line or TCP server.
package modbus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	protocol "github.com/simonvetter/modbus"

	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/fields"
	"tendril/sensors/tty"
)

// maxTimeout lets a write wait out another unit's miss within the node's 2 seconds.
const maxTimeout = 1500 * time.Millisecond

type options struct {
	Host string `json:"host"`
	tty.Settings
	UnitID        int           `json:"unitId"`
	Timeout       time.Duration `json:"timeout"`
	WordOrder     string        `json:"wordOrder"`
	Fields        []field       `json:"fields"`
	Output        string        `json:"output"`
	WriteMultiple bool          `json:"writeMultiple"`
}

type device struct {
	bus    *bus
	leave  func() error
	unit   unit
	fields []nodeproto.Field
	blocks []block
	faults *fields.Faults
}

// Open makes a [sensors.Sensor] and [sensors.Prober]. It is also a
// [sensors.Output] if it names an output, or its only field can be written.
func Open(c sensors.Config) (sensors.Device, error) {
	o := options{UnitID: 1, Timeout: 500 * time.Millisecond, WordOrder: "high-first"}
	if err := c.Decode(&o); err != nil {
		return nil, err
	}
	at, err := o.address(c.Dir)
	if err != nil {
		return nil, err
	}
	d := &device{unit: unit{uint8(o.UnitID), o.Timeout}, faults: fields.NewFaults(c.Log)}
	var points []point
	for i, f := range o.Fields {
		p, err := newPoint(f, o.WordOrder)
		if err != nil {
			return nil, fmt.Errorf("field %d: %w", i+1, err)
		}
		points, d.fields = append(points, p), append(d.fields, p.Field)
	}
	target, err := o.target(points)
	if err = errors.Join(err, fields.Check(d.fields)); err != nil {
		return nil, err
	}
	d.blocks = plan(points)
	d.bus, d.leave = buses.Join(at, newBus)
	if target != nil {
		return output{d, *target, o.WriteMultiple}, nil
	}
	return d, nil
}

func (o *options) address(dir string) (address, error) {
	switch {
	case len(o.Fields) == 0:
		return address{}, errors.New("list some fields, as in [{name: temp, input: 0}]")
	case o.Timeout <= 0 || o.Timeout > maxTimeout:
		return address{}, fmt.Errorf("the timeout must be above 0 and %v at most", maxTimeout)
	case (o.Host == "") == (o.Settings == tty.Settings{}):
		return address{}, errors.New("give either a host for Modbus TCP, as in 10.0.0.5:502, or a serial port for RTU")
	case o.Host == "" && (o.UnitID < 1 || o.UnitID > 247):
		return address{}, errors.New("on a serial line the unitId is from 1 to 247")
	case o.Host == "":
		settings, err := o.Resolve(dir)
		return address{Settings: settings}, err
	case o.UnitID < 0 || o.UnitID > 255:
		return address{}, errors.New("the unitId is from 0 to 255")
	case strings.Contains(o.Host, "/"):
		return address{}, fmt.Errorf("the host %.80q is not of the form NAME or NAME:PORT", o.Host)
	}
	if _, _, err := net.SplitHostPort(o.Host); err != nil {
		return address{host: net.JoinHostPort(strings.Trim(o.Host, "[]"), "502")}, nil
	}
	return address{host: o.Host}, nil
}

func (d *device) Fields() []nodeproto.Field { return d.fields }

func (d *device) Close() error { return d.leave() }

func (d *device) Read(ctx context.Context) (sensors.Values, error) {
	values, err := d.read(ctx)
	if err != nil {
		return nil, nodeproto.Fail(nodeproto.CodeUnavailable, "%v", err)
	}
	return values, nil
}

func (d *device) Probe(ctx context.Context) (string, error) {
	values, err := d.read(ctx)
	return tty.Finding(fields.Describe(d.fields, values), err)
}

// read carries on after an exception, which costs only that block's fields.
func (d *device) read(ctx context.Context) (sensors.Values, error) {
	values := sensors.Values{}
	var first error
	skip := func(subject string, err error) {
		err = fmt.Errorf("%s: %w", subject, err)
		first = cmp.Or(first, err)
		d.faults.Report(subject, err)
	}
	for _, b := range d.blocks {
		var words []uint16
		err := d.bus.do(ctx, d.unit, false, func(client *protocol.ModbusClient) (err error) {
			words, err = b.read(client)
			return err
		})
		if _, refused := errors.AsType[exception](err); refused {
			skip(b.String(), err)
			continue
		} else if err != nil {
			return nil, err
		}
		for _, p := range b.points {
			if value, err := p.decode(words[p.address-b.start:]); err != nil {
				skip(p.Name, err)
			} else {
				values[p.Name] = value
			}
		}
	}
	if len(values) == 0 {
		return nil, first
	}
	return values, nil
}
