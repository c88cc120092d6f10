// Package reflex runs a node's reflexes. The way from a sample to an output takes
// no lock that is ever held across I/O: it acts first, and a goroutine of its own
// records afterwards.
package reflex

import (
	"context"
	"encoding/json"
	"log/slog"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"tendril/edge/clock"
	"tendril/edge/devices"
	"tendril/edge/halt"
	"tendril/edge/outbox"
	"tendril/internal/bootclock"
	"tendril/internal/rule"
	"tendril/internal/storm"
	"tendril/nodeproto"
	"tendril/sensors"
)

// burst is how many events of one name pass in ten seconds before the rest are merged.
const burst = 20

// Options are what a [Runner] works with.
type Options struct {
	// Dir holds the pushed reflexes, and the state of all.
	Dir      string
	Manifest *nodeproto.Manifest
	Devices  *devices.Set
	Halt     *halt.Switch
	Clock    *clock.Clock
	Outbox   *outbox.Outbox
	Log      *slog.Logger
}

// Runner is the [devices.Listener] of a node. It is safe for concurrent use.
type Runner struct {
	Options
	life    context.Context
	stop    context.CancelFunc
	jobs    sync.WaitGroup
	standby chan func()
	outputs map[string]*output
	journal journal

	editing    sync.Mutex // serialises changes to the set of reflexes
	own        []*Reflex
	pushed     []nodeproto.ReflexSpec
	unreadable error             // why pushed could not be read
	problems   map[string]string // why each reflex that is not running is not, as last logged

	mu       sync.Mutex
	engine   *rule.Engine
	storm    *storm.Filter
	reflexes map[string]*Reflex
	retired  map[string]*Reflex // the old set, while it is being replaced
	lanes    map[string]*lane
	latest   map[string]sample
	alarm    *time.Timer
	alarmAt  time.Duration
	started  bool
	early    []storm.Event // notices from before the start
}

type sample struct {
	value any
	until time.Duration // when it goes stale
}

// New returns a runner with no reflexes, which has touched nothing yet.
func New(opts Options) *Runner {
	r := &Runner{
		Options: opts, outputs: map[string]*output{}, engine: rule.NewEngine(), storm: storm.New(storm.Limits{Burst: burst}),
		lanes: map[string]*lane{}, latest: map[string]sample{}, standby: make(chan func()),
	}
	r.life, r.stop = context.WithCancel(context.Background())
	r.journal = journal{wake: make(chan struct{}, 1), closing: make(chan struct{}), closed: make(chan struct{})}
	r.alarm = time.AfterFunc(math.MaxInt64, r.Tick)
	for _, d := range opts.Devices.All {
		if d.Writable {
			r.outputs[d.ID] = &output{paths: d.Hardware.(sensors.Output).Paths()}
		}
	}
	return r
}

// Start runs own and the pushed reflexes. They carry on from previous, a runner
// that has closed, or else from the state on disk.
func (r *Runner) Start(own []*Reflex, previous *Runner) {
	r.jobs.Go(r.standBy)
	r.restore(previous)
	r.Reload(own)
	r.step(func(now rule.Moment) (effects []rule.Effect) {
		for _, notice := range r.early {
			effects = append(effects, r.happen(now, nil, notice)...)
		}
		r.started, r.early = true, nil
		return effects
	})
	go r.record()
}

// Stop stops the reflexes at once. It undoes nothing: making the outputs safe is
// the node's next step. Events are still recorded until [Runner.Close].
func (r *Runner) Stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stop()
	r.alarm.Stop()
	for _, l := range r.lanes {
		l.relent()
	}
}

// Wait returns when the steps of a stopped runner have ended.
func (r *Runner) Wait() { r.jobs.Wait() }

// Close stops the reflexes, and waits until their state and events are recorded.
func (r *Runner) Close() {
	r.Stop()
	r.mu.Lock()
	r.queue(r.storm.Flush())
	r.mu.Unlock()
	close(r.journal.closing)
	<-r.journal.closed
}

// step lets change drive the engine, and carries out what follows. It reports
// false, having done nothing, once the runner has stopped.
func (r *Runner) step(change func(now rule.Moment) []rule.Effect) bool {
	var acted, unrecorded bool
	defer func() {
		if acted {
			// The steps get this processor now. Whichever goroutine is woken last runs
			// first, so waking the journal before this would put its fsync ahead of them.
			// Go hands the processor straight back one time in 61, but never twice running.
			runtime.Gosched()
			runtime.Gosched()
		}
		if unrecorded {
			r.journal.signal()
		}
	}()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.life.Err() != nil {
		return false
	}
	now := r.now()
	effects := change(now)
	r.carryOut(effects, now)
	r.setAlarm(now)
	acted, unrecorded = len(effects) > 0, len(r.journal.events) > 0 || r.journal.revision != r.engine.Revision()
	return true
}

// setAlarm arranges for the next [Runner.Tick]. It needs r.mu.
func (r *Runner) setAlarm(now rule.Moment) {
	next, due := r.engine.Next()
	if calm, stormy := r.storm.Next(); stormy && (!due || calm < next) {
		next, due = calm, true
	}
	// An alarm that is early does no harm, and most samples only put one off.
	if due && (r.alarmAt <= now.Mono || next < r.alarmAt) {
		r.alarmAt = next
		r.alarm.Reset(next - now.Mono)
	}
}

func (r *Runner) now() rule.Moment {
	mono := bootclock.Since()
	return rule.Moment{Mono: mono, Wall: r.Clock.Date(mono)}
}

// Tick lets time pass. Call it when the date has moved.
func (r *Runner) Tick() {
	r.step(func(now rule.Moment) []rule.Effect {
		r.alarmAt = 0
		r.queue(r.storm.Tick(now.Mono))
		return r.engine.Tick(now)
	})
}

// Resume has the reflexes that still hold set their levels again.
func (r *Runner) Resume() { r.step(r.engine.Reassert) }

// Sample implements [devices.Listener].
func (r *Runner) Sample(device *devices.Device, values sensors.Values) {
	records := make([]nodeproto.Reading, 0, len(device.Fields))
	r.step(func(now rule.Moment) []rule.Effect {
		until := time.Duration(math.MaxInt64)
		if device.StaleAfter > 0 {
			until = now.Mono + time.Duration(device.StaleAfter)
		}
		readings := make([]rule.Reading, len(device.Fields))
		for i, field := range device.Fields {
			name, value := device.ID+"."+field.Name, sound(values[field.Name])
			readings[i] = rule.Reading{Name: name, Value: value}
			// That a reading is unavailable is recorded once, not at every poll.
			if before, seen := r.latest[name]; value != nil || !seen || before.value != nil {
				record := nodeproto.Reading{Name: name, Clock: nodeproto.Clock(now.Mono.Milliseconds()), Value: value}
				records = device.Sift(records, i, record, seen && now.Mono < before.until)
			}
			r.latest[name] = sample{value, until}
		}
		return r.engine.Sample(now, r.causeOfSample(device.ID, values["value"]), readings...)
	})
	if len(records) > 0 {
		r.Outbox.Record(records...)
	}
}

// sound turns what cannot be a reading into an unavailable one.
func sound(value any) any {
	switch v := value.(type) {
	case bool:
		return v
	case float64:
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			return v
		}
	case string:
		return strings.ToValidUTF8(v[:min(len(v), nodeproto.MaxText)], "")
	}
	return nil
}

// Event implements [devices.Listener].
func (r *Runner) Event(name, id string, data map[string]any) {
	event := storm.Event{Name: name, ID: id, Data: data}
	heard := r.step(func(now rule.Moment) []rule.Effect {
		if !r.started {
			r.early = append(r.early, event)
			return nil
		}
		return r.happen(now, r.causeOfEvent(data, now), event)
	})
	if !heard {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.queue(append(r.early, event))
		r.early = nil
	}
}

// Notify is the [outputs.Notify] of the node.
func (r *Runner) Notify(device, event string, data map[string]any) {
	r.mu.Lock()
	if r.started {
		r.releaseStale() // the reflex may have cleared while its write was under way
	}
	r.mu.Unlock()
	r.Event(device+"."+event, "", data)
	r.journal.signal() // a latch is saved even if its event was merged
}

// releaseStale frees the outputs of every reflex that is not in a crossing, since
// it will never clear. It needs r.mu.
func (r *Runner) releaseStale() {
	r.Devices.Outputs.Release(func(id string) bool {
		return !slices.Contains([]string{"active", "unconfirmed", "unavailable"}, r.engine.Status(id))
	})
}

// happen records an event, through storm control, and tells the engine. It needs r.mu.
func (r *Runner) happen(now rule.Moment, cause *rule.Cause, event storm.Event) []rule.Effect {
	send, repeat := r.storm.Offer(event, now.Mono)
	if r.queue(send); repeat {
		return nil
	}
	return r.engine.Event(now, cause, event.Name, event.Data)
}

// Hear tells the reflexes of an event that is recorded by other means.
func (r *Runner) Hear(event nodeproto.Event) {
	var data map[string]any
	_ = json.Unmarshal(event.Data, &data) // an event may have none
	r.step(func(now rule.Moment) []rule.Effect { return r.engine.Event(now, nil, event.Name, data) })
}

// carryOut starts the steps of effects and sends their events. It needs r.mu.
func (r *Runner) carryOut(effects []rule.Effect, now rule.Moment) {
	// An undo's outputs are set before those of a do that follows it, so one reflex
	// can hand over to another across a neverWith.
	var undoing []*job
	for _, effect := range effects {
		if effect.Kind == rule.Fired || effect.Kind == rule.Reasserted {
			r.launch(effect, now, undoing)
		} else if undone := r.launch(effect, now, nil); undone != nil {
			undoing = append(undoing, undone)
		}
		switch {
		case effect.SendsEvent():
			send, _ := r.storm.Offer(storm.Event{Name: effect.Rule, Data: effect.Values}, now.Mono)
			r.queue(send)
		case effect.Kind == rule.Stopped:
			r.queue([]storm.Event{{Name: effect.Rule + ".stopped", Data: map[string]any{"reason": "it feeds itself", "loop": effect.Loop}}})
		}
	}
}
