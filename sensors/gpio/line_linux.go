package gpio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/warthog618/go-gpiocdev"

	"tendril/sensors"
	"tendril/sensors/board"
)

// consumer starts the name under which a device holds its line, as gpioinfo shows it.
const consumer = "tendril:"

var (
	pulls = map[string]gpiocdev.LineBias{"up": gpiocdev.WithPullUp, "down": gpiocdev.WithPullDown, "none": gpiocdev.WithBiasDisabled}
	edges = map[string]gpiocdev.LineEdge{"rising": gpiocdev.WithRisingEdge, "falling": gpiocdev.WithFallingEdge, "both": gpiocdev.WithBothEdges}
)

// line is what inputs, counters and outputs have in common.
type line struct {
	pin
	id      string
	release func()
}

func newDevice(id string, o inputOptions, writable bool, release func()) (sensors.Device, error) {
	l := line{o.pin, id, release}
	switch {
	case writable:
		return &output{line: l}, nil
	case o.Count != "":
		return &counter{input: input{l, o.Debounce}, edge: edges[o.Count], window: cmp.Or(o.Window, time.Second)}, nil
	}
	return input{l, o.Debounce}, nil
}

func (l line) Close() error {
	l.release()
	return nil
}

// Probe only asks the kernel about the line. One that a node holds is in order.
func (l line) Probe(context.Context) (string, error) {
	at, err := l.find()
	switch {
	case err != nil:
		return "", unavailable(err)
	case !at.Used:
		return fmt.Sprintf("%v, free", at), nil
	case strings.HasPrefix(at.Consumer, consumer):
		return fmt.Sprintf("%v, held by %s", at, at.Consumer), nil
	}
	return "", unavailable(l.busy(at))
}

// request takes the line. Its direction and first level go in the same call as its wiring.
func (l line) request(options ...gpiocdev.LineReqOption) (*gpiocdev.Line, error) {
	l.release()
	at, err := l.find()
	if err != nil {
		return nil, unavailable(err)
	}
	options = append(options, gpiocdev.WithConsumer(consumer+l.id), gpiocdev.LevelOption(l.ActiveLow), pulls[l.Pull])
	held, err := gpiocdev.RequestLine(at.chip, at.Offset, options...)
	switch {
	case errors.Is(err, syscall.EBUSY):
		return nil, unavailable(l.busy(at))
	case errors.Is(err, syscall.ENXIO):
		return nil, unavailable(fmt.Errorf("%v has no interrupt, which an input needs; choose another line: %w", l.pin, err))
	case err != nil:
		return nil, unavailable(fmt.Errorf("the kernel refuses %v as configured: %w", l.pin, err))
	}
	return held, nil
}

func (l line) busy(at place) error {
	return fmt.Errorf("%v is in use by %s; stop that program, remove that device or overlay, or choose another pin", l.pin, cmp.Or(at.Consumer, "the kernel"))
}

func (l line) lost(err error) error {
	return unavailable(fmt.Errorf("the chip of %v no longer answers: %w", l.pin, err))
}

func unavailable(err error) error { return board.Unavailable(err, "gpio") }
