package cond

import (
	"math"
	"time"

	"tendril/internal/rule/window"
)

// Never is a time that does not come.
const Never = time.Duration(math.MaxInt64)

// Moment is the present, by two clocks.
type Moment struct {
	// Mono is a clock that starts at zero or later and never jumps.
	Mono time.Duration
	// Wall is the date, or zero while that cannot be trusted.
	Wall time.Time
}

// Reading is the latest that is known of one reading.
type Reading struct {
	Value Value
	// At is when it last had a sample with a value. Until it is Seen, At is when
	// the watch began.
	At   time.Duration
	Seen bool
	// Awaited is true while it is too early to call the reading unavailable.
	Awaited bool
}

// Env is what a condition is evaluated against.
type Env struct {
	Moment
	// Readings and Windows are in the order of the rule's [Inputs].
	Readings []*Reading
	Windows  []*window.Window
	// Event and Data are the event being filtered, if any.
	Event string
	Data  map[string]any
	// Wake is lowered to the earliest time at which the outcome could change
	// with no new sample.
	Wake time.Duration
}

// WakeAt asks for another evaluation at the latest at mono.
func (env *Env) WakeAt(mono time.Duration) { env.Wake = min(env.Wake, mono) }

// WatchClock reports whether the date is known, and asks for another evaluation
// when the minute changes. Nothing by the calendar is finer than that, and it
// bounds how long a jump of the clock can go unnoticed.
func (env *Env) WatchClock() bool {
	if env.Wall.IsZero() {
		return false
	}
	env.WakeAt(env.Mono + time.Minute - env.Wall.Sub(env.Wall.Truncate(time.Minute)))
	return true
}
