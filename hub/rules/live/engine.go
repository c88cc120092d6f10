// Package live runs the rule engine on the fleet as it is now. It compiles rules
// against what nodes have described, keeps backlog from passing for the present,
// and lets time pass. Hub rules and threshold alerts both stand on it.
package live

import (
	"math"
	"sync"
	"time"

	"tendril/internal/rule"
	"tendril/nodeproto"
)

// Options are what an [Engine] is made from.
type Options struct {
	*World
	// Lock is the owner's. Every method needs it, and the engine's timers take it.
	Lock  sync.Locker
	Specs []nodeproto.ReflexSpec
	// Node, if set, is the only node, and readings are named DEVICE.FIELD as on
	// that node itself. Otherwise they are NODE.DEVICE.FIELD.
	Node string
	// Stepped is called with Lock held each time the engine has run, and must not block.
	Stepped func([]rule.Effect)
	// Cause, if set, says which rule's step brought a sample about.
	Cause func(node, reading string, value any) *rule.Cause
}

// Engine is a [rule.Engine] with its inputs and its clock.
type Engine struct {
	Options
	engine   *rule.Engine
	compiled map[string]*compiled
	sources  map[string]*source

	born    time.Time
	running bool
	alarm   *time.Timer
	alarmAt time.Duration
}

// New compiles the rules against the nodes known so far, and does not start them.
func New(opts Options) *Engine {
	e := &Engine{Options: opts, engine: rule.NewEngine(), compiled: map[string]*compiled{}, sources: map[string]*source{}, born: time.Now()}
	if e.Node == "" {
		for _, node := range e.Fleet.List() {
			if Described(node) && e.mentions(node.Name) {
				e.sources[node.Name] = newSource(node)
			}
		}
	} else if node, err := e.Fleet.Get(e.Node); err == nil && Described(node) {
		e.sources[node.Name] = newSource(node)
	}
	e.compile()
	return e
}

// Start takes up a saved state and runs the rules.
func (e *Engine) Start(saved rule.State) error {
	if err := e.engine.Restore(saved); err != nil {
		return err
	}
	e.running, e.alarm = true, time.AfterFunc(math.MaxInt64, e.ring)
	e.load()
	for name := range e.sources {
		e.NodeChanged(name)
	}
	return nil
}

// Stop stops the engine for good, and undoes nothing.
func (e *Engine) Stop() {
	if e.running {
		e.running = false
		e.alarm.Stop()
	}
}

// Event tells the rules of an event that is happening now.
func (e *Engine) Event(cause *rule.Cause, name string, data map[string]any) {
	e.step(func(now rule.Moment) []rule.Effect { return e.engine.Event(now, cause, name, data) })
}

// Phase is as [rule.Engine.Status].
func (e *Engine) Phase(id string) string { return e.engine.Status(id) }

// Revision changes whenever State has become worth saving again.
func (e *Engine) Revision() uint64 { return e.engine.Revision() }

// State returns what to give Start after a restart.
func (e *Engine) State() rule.State { return e.engine.State(e.now()) }

func (e *Engine) now() rule.Moment {
	wall := time.Now()
	return rule.Moment{Mono: wall.Sub(e.born), Wall: wall}
}

func (e *Engine) ring() {
	e.Lock.Lock()
	defer e.Lock.Unlock()
	e.alarmAt = 0
	e.step(e.engine.Tick)
}

func (e *Engine) step(change func(rule.Moment) []rule.Effect) {
	if !e.running {
		return
	}
	now := e.now()
	effects := change(now)
	// An alarm that is early does no harm, and most samples only put one off.
	if next, due := e.engine.Next(); due && (e.alarmAt <= now.Mono || next < e.alarmAt) {
		e.alarmAt = next
		e.alarm.Reset(next - now.Mono)
	}
	e.Stepped(effects)
}
