package rule

import (
	"time"

	"tendril/internal/rule/cond"
	"tendril/internal/schedule"
	"tendril/nodeproto"
)

type phase uint8

const (
	idle        phase = iota
	rising            // when is true, and for or the cooldown has yet to pass
	active            // fired, and do is in force
	unconfirmed       // fired before a restart or a halt; do is not in force
	suspended         // fired, and undone for want of a reading
	stopped
)

// owesUndo reports whether do has run with no undo after it.
func (p phase) owesUndo() bool { return p == active || p == unconfirmed }

// instance is a rule in an engine.
type instance struct {
	*Rule
	env   cond.Env
	timer timer
	dirty bool
	progress

	wave   uint64
	echoes int // firings in that wave
}

// progress is how far a rule has got.
type progress struct {
	phase phase
	since time.Duration // when it was loaded, began rising, or every last came due
	cause *Cause        // of its rising

	cooling   bool
	coolUntil time.Duration
	coolDate  time.Time // when a restored cooldown ends, until there is a date to compare with

	cursor schedule.Cursor
	dated  bool // whether cursor has been moved up to the time of loading
}

// step evaluates a rule and sets its timer.
func (e *Engine) step(in *instance, cause *Cause) {
	in.env.Moment, in.env.Wake = e.now, cond.Never
	e.cool(in)
	switch {
	case in.phase == stopped:
	case in.spec.Every != 0:
		e.stepEvery(in)
	case in.cron != nil:
		e.stepCron(in)
	case in.follows() && (in.phase == idle || in.phase == rising):
		e.stepRising(in, cause)
	case in.follows():
		e.stepFired(in, cause)
	}
	if in.cooling {
		in.env.WakeAt(in.coolUntil)
	}
	e.timers.set(&in.timer, in.env.Wake)
}

func (e *Engine) cool(in *instance) {
	if !in.coolDate.IsZero() && !e.now.Wall.IsZero() {
		in.coolUntil = e.now.Mono + min(in.coolUntil-e.now.Mono, in.coolDate.Sub(e.now.Wall))
		in.coolDate = time.Time{}
	}
	if in.cooling && e.now.Mono >= in.coolUntil {
		in.cooling, in.coolDate = false, time.Time{}
		e.revision++
	}
}

func (e *Engine) stepRising(in *instance, cause *Cause) {
	if when := in.when(&in.env); when != cond.True {
		if when == cond.False || !in.spec.Hold {
			in.phase, in.cause = idle, nil
		}
		return
	}
	if in.phase == idle {
		in.phase, in.since, in.cause = rising, e.now.Mono, cause
	}
	if due := in.since + time.Duration(in.spec.For); e.now.Mono < due {
		in.env.WakeAt(due)
	} else if !in.cooling {
		e.enter(in, active)
		e.fire(in, in.cause)
		in.cause = nil
		in.clear(&in.env) // for when it next needs a look
	}
}

func (e *Engine) stepFired(in *instance, cause *Cause) {
	when, ended := in.when(&in.env), in.clear(&in.env)
	switch {
	case when != cond.True && ended == cond.True:
		e.release(in, Cleared, idle, cause)
	case when == cond.True || when == cond.False && ended == cond.False:
		if in.phase != active {
			e.enter(in, active)
			e.act(in, Reasserted, in.levels, cause)
		}
	case in.spec.Hold || in.phase == suspended || in.phase == unconfirmed && in.awaiting():
	default:
		e.release(in, Unavailable, suspended, cause)
	}
}

// awaiting reports whether the rule has yet to hear from a reading, or the clock.
func (in *instance) awaiting() bool {
	for _, r := range in.env.Readings {
		if r.Awaited {
			return true
		}
	}
	return in.inputs.Clock && in.env.Wall.IsZero()
}

func (e *Engine) stepEvery(in *instance) {
	every := time.Duration(in.spec.Every)
	if elapsed := e.now.Mono - in.since; elapsed >= every {
		in.since += elapsed.Truncate(every) // keeps the beat, and skips what was missed
		e.trigger(in, nil)
	}
	in.env.Wake = in.since + every // the filter matters only then
}

func (e *Engine) stepCron(in *instance) {
	if !in.env.WatchClock() {
		return
	}
	if !in.dated {
		// A run from before the rule was loaded may have happened and not been saved.
		in.cursor.Skip(e.now.Wall.Add(in.since - e.now.Mono))
		in.dated = true
	}
	before := in.cursor
	if in.cursor.Take(in.cron, e.now.Wall) {
		e.trigger(in, nil)
	}
	if in.cursor != before {
		e.revision++
	}
}

func (e *Engine) hear(in *instance, cause *Cause, name string, data map[string]any) {
	in.env.Moment, in.env.Event, in.env.Data = e.now, name, data
	e.cool(in)
	e.trigger(in, cause)
	in.env.Data = nil
}

// trigger fires a rule whose instant has come, if it may.
func (e *Engine) trigger(in *instance, cause *Cause) {
	if in.phase != stopped && !in.cooling && in.when(&in.env) == cond.True {
		e.fire(in, cause)
	}
}

func (e *Engine) fire(in *instance, cause *Cause) {
	effect := e.act(in, Fired, in.spec.Do, cause)
	if effect.Kind != Fired {
		return
	}
	if in.spec.Cooldown > 0 {
		in.cooling, in.coolUntil = true, e.now.Mono+time.Duration(in.spec.Cooldown)
		e.timers.set(&in.timer, in.coolUntil) // an event fires a rule outside step
		e.revision++
	}
	for _, listener := range e.listeners.of(in.spec.ID) {
		e.hear(listener, effect.Cause, in.spec.ID, effect.Values)
	}
}

// act runs steps, unless the rule turns out to be feeding itself.
func (e *Engine) act(in *instance, kind Kind, steps []nodeproto.Step, cause *Cause) Effect {
	if in.wave != e.wave {
		in.wave, in.echoes = e.wave, 0
	}
	in.echoes++
	chain, loop := cause.then(in.spec.ID, e.now.Mono)
	if loop || in.echoes > maxEchoes {
		e.enter(in, stopped)
		return e.emit(in, Effect{Kind: Stopped, Steps: in.spec.Undo, Loop: chain.lastRound()})
	}
	return e.emit(in, Effect{Kind: kind, Steps: steps, Cause: chain})
}

// release lets go of what the rule holds. That is no new round of a loop, so
// the cause passes through as it is.
func (e *Engine) release(in *instance, kind Kind, next phase, cause *Cause) {
	effect := Effect{Kind: kind, Cause: cause}
	if in.phase.owesUndo() {
		effect.Steps = in.spec.Undo
	}
	e.enter(in, next)
	e.emit(in, effect)
}

// enter makes a change of phase that is worth saving.
func (e *Engine) enter(in *instance, next phase) {
	in.phase = next
	e.revision++
}

func (e *Engine) emit(in *instance, effect Effect) Effect {
	effect.Rule, effect.Values = in.spec.ID, in.inputs.Values(&in.env)
	if in.spec.On != "" {
		effect.Values["event"] = in.env.Event
	}
	e.effects = append(e.effects, effect)
	return effect
}
