package devices

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"tendril/edge/outputs"
	"tendril/nodeproto"
	"tendril/nodeproto/guard"
)

// override is what the file says of the adopted devices whose ids match a pattern.
type override struct {
	ID       string `json:"id"`
	About    string `json:"about"`
	Room     string `json:"room"`
	Writable *bool  `json:"writable"`
	// Safe is a level or a choice. Without it the node never writes unasked.
	Safe      any              `json:"safe"`
	Min       *nodeproto.Level `json:"min"`
	Max       *nodeproto.Level `json:"max"`
	MaxOn     time.Duration    `json:"maxOn"`
	MinOff    time.Duration    `json:"minOff"`
	NeverWith []string         `json:"neverWith"`
}

// overrideOf returns the first of an adopter's overrides that covers id.
func (d *Device) overrideOf(id string) override {
	if i := slices.IndexFunc(d.overrides, func(o override) bool { return guard.Names(o.ID, id) }); i >= 0 {
		return d.overrides[i]
	}
	return override{}
}

// inherit gives a part the room of its whole, and makes it read-only if the file
// makes that so. guarded is whether the whole is an output, whose interlocks hold.
func (o override) inherit(whole override, guarded bool) override {
	o.Room, o.Writable = cmp.Or(o.Room, whole.Room), cmp.Or(o.Writable, whole.Writable)
	if whole.Safe != nil && o.Safe == nil && !guarded {
		o.Writable = cmp.Or(o.Writable, new(bool))
	}
	return o
}

func (o override) check(adopter string) error {
	switch {
	case !strings.HasPrefix(o.ID, adopter+"."):
		return fmt.Errorf("needs an id or a pattern that starts with %q", adopter+".")
	case o.Safe == nil && (o.MaxOn != 0 || o.MinOff != 0 || len(o.NeverWith) > 0):
		return errors.New("maxOn, minOff and neverWith need safe, which says what off is")
	}
	return errors.Join(guard.CheckPatterns(o.ID), outputs.Limits{Min: o.Min, Max: o.Max}.Check())
}

// apply changes device as the file asks, and returns its limits. One whose safe
// value makes no sense cannot be guarded, so it is left read-only.
func (o override) apply(device *nodeproto.Device) (limits outputs.Limits, err error) {
	device.About, device.Room = cmp.Or(o.About, device.About), cmp.Or(o.Room, device.Room)
	limits = outputs.Limits{
		NoSafe: o.Safe == nil, Choices: device.Choices, Whole: device.Whole(),
		Min: o.Min, Max: o.Max, MaxOn: o.MaxOn, MinOff: o.MinOff, NeverWith: o.NeverWith,
	}
	switch {
	case limits.NoSafe || !device.Writable:
	case len(device.Choices) > 0:
		var place int
		place, err = nodeproto.Choose(device.Choices, o.Safe)
		limits.Safe = nodeproto.Level(place)
	default:
		limits.Safe, err = nodeproto.ParseLevel(fmt.Sprint(o.Safe))
	}
	device.Writable = device.Writable && err == nil && (o.Writable == nil || *o.Writable)
	return limits, err
}
