package outputs

import (
	"errors"
	"fmt"
	"time"

	"tendril/nodeproto"
)

// Limits are an output's interlocks, from its entry in the node's own file.
// An output is on whenever it is not at its safe level.
type Limits struct {
	Safe nodeproto.Level  `json:"safe"`
	Min  *nodeproto.Level `json:"min"`
	Max  *nodeproto.Level `json:"max"`
	// MaxOn cuts the output off. Setting it again does not restart the count.
	MaxOn time.Duration `json:"maxOn"`
	// MinOff is the rest after being on. A start counts as just having been on.
	MinOff time.Duration `json:"minOff"`
	// NeverWith lists outputs that may not be on at the same time. It holds both ways.
	NeverWith []string `json:"neverWith"`

	// NoSafe marks somebody else's light or lock, which is written only on request.
	NoSafe bool `json:"-"`
	// Whole is an output that a write to this one may turn on, as a brightness does
	// its light. The write is subject to that output's interlocks.
	Whole string `json:"-"`
	// Choices name the levels from zero up.
	Choices []string `json:"-"`
}

// Check reports limits that contradict each other.
func (l Limits) Check() error {
	if l.Min != nil && l.Max != nil && *l.Min > *l.Max {
		return errors.New("min is greater than max")
	}
	return nil
}

// Allow reports whether the output may ever be set to level for a pulse this
// long. The safe level is always allowed.
func (l Limits) Allow(id string, level nodeproto.Level, pulse time.Duration) error {
	switch {
	case l.NoSafe && pulse > 0:
		return interlock(id, `"for" needs a safe level to return to, and the config gives it none`)
	case level == l.Safe && !l.NoSafe:
		return nil
	case l.Min != nil && level < *l.Min:
		return interlock(id, "%v is below its min of %v", level, *l.Min)
	case l.Max != nil && level > *l.Max:
		return interlock(id, "%v is above its max of %v", level, *l.Max)
	case l.MaxOn > 0 && pulse > l.MaxOn:
		return interlock(id, "%v is longer than its maxOn of %v", pulse, l.MaxOn)
	}
	return nil
}

func interlock(id, format string, args ...any) error {
	return nodeproto.Refuse(nodeproto.CodeInterlock, "%s was not set: %s", id, fmt.Sprintf(format, args...))
}
