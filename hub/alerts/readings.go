package alerts

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"tendril/hub/history"
	"tendril/hub/rules/live"
	"tendril/internal/rule"
	"tendril/nodeproto"
)

// onReadings raises an alert while a condition holds. A reading that is lost
// clears nothing: only a value that says so is an all-clear.
type onReadings struct {
	w    *watch
	spec nodeproto.ReflexSpec
	// engines has one for each node, or else one for the fleet under "".
	engines map[string]*live.Engine
	logged  map[string]bool // mistakes
}

func newOnReadings(w *watch) (*onReadings, error) {
	t := &onReadings{w: w, engines: map[string]*live.Engine{}, logged: map[string]bool{}}
	t.spec = nodeproto.ReflexSpec{ID: "alert", When: w.When, For: w.For, Clear: w.Clear}
	if w.Stale != "" {
		t.spec.When = "!available(" + w.Stale + ")"
	}
	if !w.scoped() {
		t.engines[""] = t.engine("")
		return t, t.mistake(t.engines[""])
	}
	// No node has this name, so every reading is pending and only the form is checked.
	if err := t.mistake(t.engine("*")); err != nil {
		return nil, err
	}
	return t, w.fits(func(node string) error {
		t.engines[node] = t.engine(node)
		return t.mistake(t.engines[node])
	})
}

func (t *onReadings) engine(node string) (e *live.Engine) {
	stepped := func(effects []rule.Effect) {
		for _, effect := range effects {
			switch f := (facts{node: node, time: time.Now(), values: effect.Values}); effect.Kind {
			case rule.Fired:
				t.w.Fired = e.State().Rules[t.spec.ID].Fired
				t.w.raise(f)
			case rule.Cleared:
				t.w.clear(f)
			}
		}
	}
	return live.New(live.Options{World: &t.w.World, Lock: &t.w.mu, Specs: []nodeproto.ReflexSpec{t.spec}, Node: node, Stepped: stepped})
}

func (t *onReadings) mistake(e *live.Engine) error {
	err := e.Mistake(t.spec.ID)
	mistake, ok := errors.AsType[*rule.Error](err)
	if !ok {
		return err
	}
	key, detail := mistake.Key, mistake.Detail()
	if t.w.Stale != "" && key == "when" {
		key, detail = "stale", mistake.Message
	}
	if e.Node != "" && e.Node != "*" {
		detail += " (on " + e.Node + ")"
	}
	return t.w.place.Key(key).Errorf("%s", detail)
}

func (t *onReadings) start() error {
	for node, e := range t.engines {
		e.Recall()
		if err := t.run(node, e); err != nil {
			return err
		}
	}
	for _, node := range t.w.subjects() {
		if e := t.engines[node]; e == nil || e.State().Rules[t.spec.ID].Fired == "" { // nothing would ever clear it
			t.w.clear(facts{node: node, time: time.Now()})
		}
	}
	return nil
}

// run tells the engine of an alert that is open, so that it waits for the end of that crossing.
func (t *onReadings) run(node string, e *live.Engine) error {
	state := e.State()
	if t.w.troubling(node) != nil {
		state.Rules[t.spec.ID] = rule.Saved{Fired: t.w.Fired}
	}
	return e.Start(state)
}

func (t *onReadings) nodeChanged(name string) {
	e := t.of(name)
	if t.w.scoped() {
		switch node, _ := t.w.Fleet.Get(name); {
		case live.Described(node) && t.w.covers(node) && e == nil:
			e = t.engine(name)
			t.engines[name] = e
			_ = t.run(name, e) // the state is this program's own
		case e != nil && (!live.Described(node) || !t.w.covers(node)):
			e.Stop()
			delete(t.engines, name)
			t.w.clear(facts{node: name, time: time.Now()})
			return
		case e == nil:
			return
		}
	}
	e.NodeChanged(name)
	if err := e.Mistake(t.spec.ID); err != nil && !t.logged[err.Error()] {
		t.logged[err.Error()] = true
		t.w.Log.Warn("an alert does not fit a node", "alert", t.w.ID, "error", t.mistake(e))
	}
}

// of returns the engine that a node's news goes to, or nil.
func (t *onReadings) of(node string) *live.Engine {
	if t.w.scoped() {
		return t.engines[node]
	}
	return t.engines[""]
}

func (t *onReadings) samples(node string, samples []history.Sample) {
	if e := t.of(node); e != nil {
		e.Samples(node, samples)
	}
}

func (t *onReadings) crowd() (several, imminent bool) {
	for _, e := range t.engines {
		if e.Phase(t.spec.ID) == "waiting" {
			return len(t.engines) > 1, true
		}
	}
	return len(t.engines) > 1, false
}

func (t *onReadings) problem() string {
	var misfits []error
	var other string
	for _, node := range slices.Sorted(maps.Keys(t.engines)) {
		e := t.engines[node]
		if err := t.mistake(e); err != nil {
			misfits = append(misfits, err)
		} else if awaited := e.Awaits(t.spec.ID); awaited != "" {
			other = t.w.Pending(awaited)
		} else if other == "" {
			other = e.Lag(t.spec.ID)
		}
	}
	switch len(misfits) {
	case 0:
		return other
	case 1:
		return misfits[0].Error()
	default:
		return fmt.Sprintf("%v, and likewise on %d more nodes", misfits[0], len(misfits)-1)
	}
}

func (*onReadings) poll() time.Time { return time.Time{} }

func (t *onReadings) stop() {
	for _, e := range t.engines {
		e.Stop()
	}
}
