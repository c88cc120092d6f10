// Package pwm is the driver for a channel of the kernel's PWM interface.
package pwm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"sync"
	"time"

	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/board"
)

const (
	slowest, fastest = 1, 50e6 // Hz
	maxChannel       = 255
)

type options struct {
	Chip      string  `json:"chip"`
	Channel   int     `json:"channel"`
	Frequency float64 `json:"frequency"`
	Percent   bool    `json:"percent"`
	Inverted  bool    `json:"inverted"`
}

type device struct {
	channel
	field   nodeproto.Field
	full    float64 // the level at which it is always on
	release func()

	mu   sync.Mutex
	duty *float64 // the last one set
}

// Opener returns the driver, which looks for its chips below root. A device is a
// [sensors.Output], [sensors.Sensor] and [sensors.Prober], with the one field "value".
func Opener(root board.Dir) sensors.Opener {
	return func(c sensors.Config) (_ sensors.Device, err error) {
		o := options{Frequency: 1000}
		switch err := c.Decode(&o); {
		case err != nil:
			return nil, err
		case o.Chip == "":
			return nil, errors.New(`the pwm driver needs a chip; "tendril-edge check" lists them`)
		case o.Channel < 0 || o.Channel > maxChannel:
			return nil, fmt.Errorf("channel must be from 0 to %d", maxChannel)
		case o.Frequency < slowest || o.Frequency > fastest:
			return nil, fmt.Errorf("frequency must be from %d to %.0f Hz", slowest, fastest)
		}
		if _, err := strconv.Atoi(o.Chip); err == nil {
			o.Chip = "pwmchip" + o.Chip
		}
		d := &device{
			channel: channel{root: root, chip: o.Chip, number: o.Channel, period: math.Round(float64(time.Second) / o.Frequency), inverted: o.Inverted},
			field:   nodeproto.Field{Name: "value", Type: nodeproto.Number}, full: 1,
		}
		if o.Percent {
			d.field.Unit, d.full = "%", 100
		}
		if d.release, err = board.Reserve(c, d.String()); err != nil {
			return nil, err
		}
		return d, nil
	}
}

func (d *device) Fields() []nodeproto.Field { return []nodeproto.Field{d.field} }

// Close leaves the channel running at its last level: the level of a disabled
// one is undefined.
func (d *device) Close() error {
	d.release()
	return nil
}

func (d *device) Paths() []string {
	chip, err := d.findChip()
	if err != nil {
		return nil
	}
	return []string{string(chip)}
}

func (d *device) Probe(context.Context) (string, error) {
	chip, err := d.findChip()
	if err != nil {
		return "", board.Unavailable(err, "gpio")
	}
	return fmt.Sprintf("channel %d of %s", d.number, chip), nil
}

func (d *device) Set(_ context.Context, level nodeproto.Level) error {
	d.release()
	duty := float64(level) / d.full
	if duty < 0 || duty > 1 {
		return nodeproto.Refuse(nodeproto.CodeBadArgs, "the level must be from 0 to %v, not %v", d.full, level)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.duty = &duty
	if err := d.write(duty); err != nil {
		return board.Unavailable(err, "gpio")
	}
	return nil
}

// Read also gives a chip that was replugged the level that the node believes it has.
func (d *device) Read(context.Context) (sensors.Values, error) {
	d.release()
	d.mu.Lock()
	defer d.mu.Unlock()
	duty, err := d.read()
	if errors.Is(err, errIdle) && d.duty != nil {
		duty, err = *d.duty, d.write(*d.duty)
	}
	if err != nil {
		return nil, board.Unavailable(err, "gpio")
	}
	return sensors.Values{"value": board.Tidy(duty * d.full)}, nil
}
