package rule

import (
	"slices"
	"time"

	"tendril/internal/rule/cond"
)

// Engine runs a set of rules. It is not safe for concurrent use.
//
// Every method that takes the time first catches up with it, and returns the
// effects to carry out, in order. The slice is the caller's, who may call the
// engine again while working through it.
type Engine struct {
	now  Moment
	skew int64 // of the date against the monotonic clock, in milliseconds

	rules     map[string]*instance
	order     []*instance // as loaded
	readings  map[string]*reading
	listeners listeners
	timers    timers

	dirty   []*instance // to be evaluated
	effects []Effect    // of the current call
	wave    uint64      // counts firings that no other rule's event set off

	saved    map[string]Saved // restored, for rules that are not loaded yet
	revision uint64
}

// NewEngine returns an engine with no rules.
func NewEngine() *Engine {
	return &Engine{
		rules:     map[string]*instance{},
		readings:  map[string]*reading{},
		listeners: listeners{exact: map[string][]*instance{}},
	}
}

// Reading is a sample of one reading. A nil Value says that it is unavailable.
type Reading struct {
	Name  string
	Value any
}

// Sample takes readings that were made together: all are applied before any rule
// sees one. cause is nil unless a rule's own step brought them about. Readings
// that no rule uses are ignored.
func (e *Engine) Sample(now Moment, cause *Cause, readings ...Reading) []Effect {
	e.setClock(now)
	// A sample that comes exactly at a deadline is in time.
	e.catchUp(e.now.Mono - 1)
	for _, sample := range readings {
		if r := e.readings[sample.Name]; r != nil {
			e.sample(r, sample.Value)
		}
	}
	e.evaluate(cause)
	return e.finish()
}

// Event takes an event. cause is nil unless a rule's own step brought it about.
func (e *Engine) Event(now Moment, cause *Cause, name string, data map[string]any) []Effect {
	e.begin(now)
	for _, in := range e.listeners.of(name) {
		e.wave++
		e.hear(in, cause, name, data)
	}
	return e.finish()
}

// Tick lets time pass. Call it at [Engine.Next], and when the date becomes known
// or is set.
func (e *Engine) Tick(now Moment) []Effect {
	e.setClock(now)
	return e.finish()
}

// Next returns the monotonic time at which Tick is needed, if it ever is. Any
// other call can change the answer.
func (e *Engine) Next() (time.Duration, bool) {
	if t := e.timers.first(cond.Never); t != nil {
		return t.due, true
	}
	return 0, false
}

// Reassert has active rules set their levels again, once their conditions
// confirm them. Call it when outputs were made safe and may now be used again.
func (e *Engine) Reassert(now Moment) []Effect {
	e.begin(now)
	for _, in := range e.order {
		if in.phase == active {
			in.phase = unconfirmed
			e.touch(in)
		}
	}
	return e.finish()
}

// Rearm lets a stopped rule run again, from idle.
func (e *Engine) Rearm(now Moment, id string) []Effect {
	e.begin(now)
	if in := e.rules[id]; in != nil && in.phase == stopped {
		in.phase = idle
		e.touch(in)
	}
	return e.finish()
}

func (e *Engine) setClock(now Moment) {
	now.Mono = max(now.Mono, e.now.Mono)
	var skew int64
	if !now.Wall.IsZero() {
		// Round drops Go's own monotonic reading, which would hide a jump.
		now.Wall = now.Wall.Round(0)
		skew = now.Wall.UnixMilli() - now.Mono.Milliseconds()
	}
	if jump := skew - e.skew; max(jump, -jump) > 1000 {
		for _, in := range e.order {
			e.touch(in)
		}
	}
	e.now, e.skew = now, skew
}

func (e *Engine) begin(now Moment) {
	e.setClock(now)
	e.catchUp(e.now.Mono)
}

func (e *Engine) finish() []Effect {
	e.catchUp(e.now.Mono)
	effects := e.effects
	e.effects = nil
	return effects
}

// catchUp evaluates each rule with a deadline behind it once, as of now. After
// a suspend, what would have happened meanwhile is not acted out.
func (e *Engine) catchUp(until time.Duration) {
	e.timers.run(until)
	e.evaluate(nil)
}

func (e *Engine) touch(in *instance) {
	if !in.dirty {
		in.dirty, e.dirty = true, append(e.dirty, in)
	}
}

func (e *Engine) evaluate(cause *Cause) {
	start := len(e.effects)
	for _, in := range e.dirty {
		in.dirty = false
		e.wave++
		e.step(in, cause)
	}
	clear(e.dirty)
	e.dirty = e.dirty[:0]
	// Where one rule lets go of an output as another takes it, the taker must win.
	slices.SortStableFunc(e.effects[start:], func(a, b Effect) int { return rank(a.Kind) - rank(b.Kind) })
}

func rank(kind Kind) int {
	if kind == Cleared || kind == Unavailable {
		return 0
	}
	return 1
}
