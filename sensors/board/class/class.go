// Package class makes a driver of a kernel device class whose members have a
// name and numeric channels, as those of IIO and hwmon do.
package class

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"tendril/internal/lazy"
	"tendril/internal/suggest"
	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/board"
)

const maxChannels = 64

// channelName captures the kind: "voltage" of "voltage0-voltage1".
var channelName = lazy.Regexp(`^([a-z]{1,24})(?:[0-9_][a-z0-9_-]{0,36})?$`)

// Unit is how a kind of channel is reported: the kernel's value times Factor.
type Unit struct {
	Symbol string
	Factor float64
}

// Class describes one of the kernel's classes.
type Class struct {
	// Driver is its name in a config.
	Driver string
	// Members is a glob for the folders of its devices, below the root.
	Members string
	// Attribute matches the file that holds a channel's value, and captures the channel.
	Attribute *regexp.Regexp
	// Units has an entry for each kind of channel.
	Units map[string]Unit
	// Read returns a channel's value in the kernel's unit.
	Read func(member board.Dir, channel, kind string) (float64, error)
}

type options struct {
	Name     string   `json:"name"`
	Parent   string   `json:"parent"`
	Channels []string `json:"channels"`
}

type device struct {
	options
	class  *Class
	root   board.Dir
	fields []nodeproto.Field // one for each channel
}

// Opener returns the driver, which looks for its devices below root. They are
// [sensors.Sensor]s with a field for each channel, or "value" for a lone one.
func (c *Class) Opener(root board.Dir) sensors.Opener {
	return func(config sensors.Config) (sensors.Device, error) {
		d := &device{class: c, root: root}
		if err := config.Decode(&d.options); err != nil {
			return nil, err
		}
		if d.Name == "" || len(d.Channels) == 0 || len(d.Channels) > maxChannels {
			return nil, fmt.Errorf(`the %s driver needs a name and 1 to %d channels; "tendril-edge check" lists them`, c.Driver, maxChannels)
		}
		for i, channel := range d.Channels {
			unit, known := c.Units[kindOf(channel)]
			if !known {
				return nil, fmt.Errorf("the channel %.64q must start with one of %s, and have no prefix or suffix of its file",
					channel, strings.Join(slices.Sorted(maps.Keys(c.Units)), ", "))
			} else if slices.Contains(d.Channels[:i], channel) {
				return nil, fmt.Errorf("the channel %s is listed twice", channel)
			}
			d.fields = append(d.fields, nodeproto.Field{Name: strings.ReplaceAll(channel, "-", "_"), Type: nodeproto.Number, Unit: unit.Symbol})
		}
		if len(d.fields) == 1 {
			d.fields[0].Name = "value"
		}
		return d, nil
	}
}

func kindOf(channel string) string {
	if match := channelName().FindStringSubmatch(channel); match != nil {
		return match[1]
	}
	return ""
}

func (d *device) Fields() []nodeproto.Field { return d.fields }

func (d *device) Close() error { return nil }

// Read leaves out a channel that fails, and is an error only if all do.
func (d *device) Read(context.Context) (sensors.Values, error) {
	member, err := d.find()
	if err != nil {
		return nil, board.Unavailable(err, d.class.Driver)
	}
	values := sensors.Values{}
	var failures []error
	for i, channel := range d.Channels {
		kind := kindOf(channel)
		if value, err := d.class.Read(member, channel, kind); err != nil {
			failures = append(failures, err)
		} else {
			values[d.fields[i].Name] = board.Tidy(value * d.class.Units[kind].Factor)
		}
	}
	if len(values) == 0 {
		return nil, board.Unavailable(errors.Join(failures...), d.class.Driver)
	}
	return values, nil
}

// find searches at every reading: a number that was this device's a moment ago
// may be another's after a replug.
func (d *device) find() (board.Dir, error) {
	var match board.Dir
	var names, parents []string
	for _, member := range d.root.Glob(d.class.Members) {
		if name := member.Text("name"); name != d.Name {
			names = append(names, name)
		} else if parent := member.Parent(); d.Parent == "" || d.Parent == parent {
			match, parents = member, append(parents, parent)
		}
	}
	switch {
	case len(parents) == 1:
		return match, nil
	case len(parents) > 1:
		return "", fmt.Errorf("%d %s devices are named %q; choose with parent: %s", len(parents), d.class.Driver, d.Name, strings.Join(parents, " or "))
	case d.Parent != "":
		return "", fmt.Errorf("no %s device named %.64q has the parent %.64q", d.class.Driver, d.Name, d.Parent)
	}
	return "", fmt.Errorf("no %s device is named %.64q%s", d.class.Driver, d.Name, suggest.Hint(d.Name, names))
}
