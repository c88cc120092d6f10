package rule

import "tendril/nodeproto"

// Kind is what happened to a rule.
type Kind string

// Only a rule that follows a condition clears, loses its readings or reasserts.
const (
	// Fired runs do, and is the only kind that sends the rule's event.
	Fired Kind = "fired"
	// Reasserted sets the levels in do again, for a crossing that already fired.
	Reasserted Kind = "reasserted"
	// Cleared ends a crossing. It runs undo, unless Unavailable already has.
	Cleared Kind = "cleared"
	// Unavailable runs undo because the condition can no longer be decided.
	Unavailable Kind = "unavailable"
	// Removed runs the undo of an active rule that was removed or changed.
	Removed Kind = "removed"
	// Stopped runs the undo of a rule that was feeding itself, and should be
	// reported. The rule does nothing more until it is changed or rearmed.
	Stopped Kind = "stopped"
)

// Effect is something for an engine's caller to carry out. Its slices and maps
// must not be changed.
type Effect struct {
	Rule  string
	Kind  Kind
	Steps []nodeproto.Step
	// Values are what the conditions saw, and the data of the rule's event.
	Values map[string]any
	// Cause goes back to the engine with whatever the steps bring about.
	Cause *Cause
	// Loop, for Stopped, names the rules that set each other off, in order.
	Loop []string
}

// SendsEvent reports whether to send an event named Rule, with Values as its
// data. The engine's own rules have heard it already.
func (e Effect) SendsEvent() bool { return e.Kind == Fired }
