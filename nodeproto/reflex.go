package nodeproto

import (
	"fmt"
	"strings"
)

// ReflexSpec is a rule that acts with no model: on a device by itself, or on
// the hub across nodes. docs/reflexes.md describes the language.
//
// One with On, Every or Cron fires at instants, and When only filters them. Any
// other follows When: it fires when that comes true, and later clears.
type ReflexSpec struct {
	// ID is also the name of the event that the reflex sends when it fires.
	ID   string `json:"id"`
	When string `json:"when,omitempty"`
	// For is how long When must stay true before the reflex fires.
	For Duration `json:"for,omitempty"`
	// Clear ends the reflex. Without it, the reflex ends when When is false.
	Clear string `json:"clear,omitempty"`
	// Cooldown is the least time between two firings.
	Cooldown Duration `json:"cooldown,omitempty"`
	// Hold keeps the reflex as it is while a reading is unavailable, instead of
	// running Undo.
	Hold bool `json:"hold,omitempty"`
	// On is the name of an event, or a pattern such as "cam.*".
	On    string   `json:"on,omitempty"`
	Every Duration `json:"every,omitempty"`
	Cron  string   `json:"cron,omitempty"`
	Do    []Step   `json:"do,omitempty"`
	Undo  []Step   `json:"undo,omitempty"`
}

// Step is one command that a reflex runs.
type Step struct {
	// Node is where the command runs. Only the hub's rules name one.
	Node    string `json:"node,omitempty"`
	Command string `json:"command"`
	Args    Args   `json:"args,omitempty"`
}

// IsLevel reports whether the step sets an output and leaves it so, which makes
// it safe to repeat. With a "for" argument it is a pulse instead.
func (s Step) IsLevel() bool {
	for name, value := range s.Args {
		if strings.EqualFold(name, "for") && value != nil {
			if length, err := ParseDuration(fmt.Sprint(value)); err != nil || length > 0 {
				return false
			}
		}
	}
	return s.Command == OutputSet.Name
}
