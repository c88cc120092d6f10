// Package file is the driver for a value that lives in one file: an attribute
// in sysfs or procfs, or an ordinary file shared with another program.
package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"tendril/internal/config"
	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/scalar"
)

// stall is how long a FIFO or a character device may keep a read or write waiting.
const stall = time.Second

type options struct {
	Path string              `json:"path"`
	Type nodeproto.FieldType `json:"type"`
	scalar.Options
}

type device struct {
	path    string
	unit    string
	format  scalar.Format
	writing sync.Mutex
}

// Open makes a device that is a [sensors.Sensor], [sensors.Output] and
// [sensors.Prober], with the one field "value".
func Open(c sensors.Config) (sensors.Device, error) {
	var o options
	if err := c.Decode(&o); err != nil {
		return nil, err
	}
	if o.Path == "" {
		return nil, errors.New("the file driver needs a path")
	}
	format, err := o.Format(o.Type)
	if err != nil {
		return nil, err
	}
	return &device{path: config.Path(c.Dir, o.Path), unit: o.Unit, format: format}, nil
}

func (d *device) Fields() []nodeproto.Field {
	return []nodeproto.Field{{Name: "value", Type: d.format.Type, Unit: d.unit}}
}

func (d *device) Paths() []string { return []string{d.path} }

func (d *device) Close() error { return nil }

func (d *device) Probe(ctx context.Context) (string, error) {
	values, err := d.Read(ctx)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s reads %.40s%s", d.path, fmt.Sprint(values["value"]), d.unit), nil
}

// open never waits for the other end of a FIFO. The file is opened anew for each
// use, so one that was replaced or replugged is picked up.
func (d *device) open(flag int) (*os.File, error) {
	f, err := os.OpenFile(d.path, flag|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err == nil {
		_ = f.SetDeadline(time.Now().Add(stall)) // an ordinary file takes none, and needs none
	}
	return f, err
}
