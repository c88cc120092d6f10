package rules

import (
	"fmt"
	"maps"
	"time"

	"tendril/internal/rule"
	"tendril/nodeproto"
)

const (
	format   = 1
	stateKey = "state"
	// saveAgain is the pause after the disk has refused the state.
	saveAgain = 10 * time.Second
)

// state is one value, so that a crash cannot part a rule's clearing from the undo that it owes.
type state struct {
	Version int        `json:"version"`
	Engine  rule.State `json:"engine"`
	// Holding is the undo of each rule in force, in case the next config lacks the rule.
	Holding   map[string][]nodeproto.Step `json:"holding,omitempty"`
	Owed      []owed                      `json:"owed,omitempty"`
	Crossings map[string]crossing         `json:"crossings,omitempty"`
}

// owed is an undo's level that its node has not confirmed.
type owed struct {
	Rule string         `json:"rule"`
	Step nodeproto.Step `json:"step"`
}

func (r *Runner) load() (state, error) {
	saved, found, err := r.table.Get(stateKey)
	if err == nil && found && saved.Version != format {
		err = fmt.Errorf("the saved state of the rules has version %d, and this program reads version %d", saved.Version, format)
	}
	return saved, err
}

// restore starts the engine. It needs r.mu.
func (r *Runner) restore(saved state) error {
	for _, o := range saved.Owed {
		if _, err := r.Fleet.Get(o.Step.Node); err == nil { // else it was revoked
			r.wish(o.Rule, r.prepare(o.Step, nil), false)
		}
	}
	maps.Copy(r.holding, saved.Holding)
	maps.Copy(r.crossings, saved.Crossings)
	r.engine.Recall()
	if err := r.engine.Start(saved.Engine); err != nil {
		return err
	}
	// A rule that was changed or removed has lost its crossing.
	maps.DeleteFunc(r.crossings, func(id string, _ crossing) bool { return r.byID[id] == nil || r.engine.Phase(own+id) == "idle" })
	for id, undo := range saved.Holding {
		// The engine carries on only with a rule that is still there, unchanged.
		if phase := r.engine.Phase(own + id); r.holding[id] != nil && phase != "unconfirmed" && phase != "active" {
			delete(r.holding, id)
			for _, step := range undo {
				r.wish(id, r.prepare(step, nil), false)
			}
		}
	}
	r.touch()
	return nil
}

// save reports whether the disk has the state. The rules run on if it has not.
func (r *Runner) save() bool {
	r.mu.Lock()
	if !r.dirty {
		r.mu.Unlock()
		return true
	}
	now := state{Version: format, Engine: r.engine.State(), Holding: maps.Clone(r.holding), Crossings: maps.Clone(r.crossings)}
	for _, w := range r.wishes {
		if !w.held {
			now.Owed = append(now.Owed, owed{w.rule, w.Step})
		}
	}
	r.dirty = false
	r.mu.Unlock()

	err := r.table.Put(stateKey, now)
	if err != nil {
		r.Log.Warn("cannot save the state of the rules", "error", err)
		r.mu.Lock()
		r.dirty = true
		r.mu.Unlock()
	}
	return err == nil
}
