package serial

import (
	"context"
	"fmt"
	"strings"

	"tendril/nodeproto"
	"tendril/sensors/scalar"
	"tendril/sensors/tty"
)

const placeholder = "{value}"

// output sends a command with the level in it.
type output struct {
	to       *device
	template string
	format   scalar.Format
}

// The kinds of device that can be set.
type (
	settableMeter struct {
		meter
		*output
	}
	settableTalker struct {
		talker
		*output
	}
	mute struct {
		*device
		*output
	}
)

// output is nil if the device cannot be set.
func (o *options) output(d *device) (*output, error) {
	if o.Set == "" {
		return nil, nil
	} else if !strings.Contains(o.Set, placeholder) {
		return nil, fmt.Errorf("set needs %s where the level goes, as in \"VOLT %[1]s\"", placeholder)
	}
	format, err := o.Options.Format(o.Type)
	return &output{d, o.Set, format}, err
}

func (o *output) Set(ctx context.Context, level nodeproto.Level) error {
	text, err := o.format.Print(level)
	if err != nil {
		return nodeproto.Refuse(nodeproto.CodeBadArgs, "%v", err)
	}
	l, err := o.to.wire.connect()
	if err != nil {
		return nodeproto.Refuse(nodeproto.CodeUnavailable, "%v", err)
	}
	if err := l.command(ctx, o.to.manner, strings.ReplaceAll(o.template, placeholder, text)); err != nil {
		return unavailable(err)
	}
	return nil
}

func (o *output) Paths() []string { return []string{o.to.wire.settings.Port} }

func (m mute) Probe(context.Context) (string, error) {
	_, err := m.wire.connect()
	return tty.Finding(m.wire.settings.Port+" opens", err)
}
