package rule

import (
	"fmt"
	"maps"
	"time"

	"tendril/internal/schedule"
	"tendril/nodeproto"
)

const stateVersion = 1

// State is what an engine needs in order not to fire twice across a restart.
// Rules with nothing to remember are left out.
type State struct {
	Version int              `json:"version"`
	Rules   map[string]Saved `json:"rules,omitempty"`
}

// Saved is one rule's part of a [State].
type Saved struct {
	// Fired is the digest of the rule, if it has fired and not cleared.
	Fired string `json:"fired,omitempty"`
	// Undone says that undo has run since, for want of a reading.
	Undone bool `json:"undone,omitempty"`
	// Cooldown is what was left of it. All of that is served again after a
	// restart, unless the date shows that CooldownEnds comes sooner.
	Cooldown     nodeproto.Duration `json:"cooldown,omitempty"`
	CooldownEnds time.Time          `json:"cooldownEnds,omitzero"`
	Cron         schedule.Cursor    `json:"cron,omitzero"`
}

// Revision changes whenever State has become worth saving again.
func (e *Engine) Revision() uint64 { return e.revision }

// State returns what to save. Saving once more at exit shortens the cooldowns
// of a device that restarts without knowing the date.
func (e *Engine) State(now Moment) State {
	state := State{Version: stateVersion, Rules: map[string]Saved{}}
	maps.Copy(state.Rules, e.saved)
	for id, in := range e.rules {
		if saved := in.save(now); saved != (Saved{}) {
			state.Rules[id] = saved
		}
	}
	return state
}

// Restore takes a saved state, before rules are loaded. After an error the
// engine is as good as new.
func (e *Engine) Restore(state State) error {
	if state.Version != stateVersion && len(state.Rules) > 0 {
		return fmt.Errorf("the saved state of the reflexes has version %d, and this program reads version %d", state.Version, stateVersion)
	}
	e.saved = maps.Clone(state.Rules)
	return nil
}

func (in *instance) save(now Moment) Saved {
	saved := Saved{Cron: in.cursor}
	if in.phase.owesUndo() || in.phase == suspended {
		saved.Fired, saved.Undone = in.digest, in.phase == suspended
	}
	if left := in.coolUntil - now.Mono; in.cooling && left > 0 {
		saved.Cooldown, saved.CooldownEnds = nodeproto.Duration(left), in.coolDate
		if in.coolDate.IsZero() && !now.Wall.IsZero() {
			saved.CooldownEnds = now.Wall.Add(left)
		}
	}
	return saved
}

func resume(r *Rule, saved Saved, now Moment) progress {
	p := progress{since: now.Mono}
	if r.cron != nil {
		p.cursor = saved.Cron
	}
	if left := min(saved.Cooldown, r.spec.Cooldown); left > 0 {
		p.cooling, p.coolUntil, p.coolDate = true, now.Mono+time.Duration(left), saved.CooldownEnds
	}
	switch {
	case saved.Fired != r.digest || !r.follows():
	case saved.Undone:
		p.phase = suspended
	default:
		p.phase = unconfirmed
	}
	return p
}

// Status says in a word how a rule stands: "idle", "waiting" (for its for or its
// cooldown), "active", "unconfirmed" (since a restart or a halt), "unavailable"
// or "stopped". It is empty if there is no such rule.
func (e *Engine) Status(id string) string {
	in := e.rules[id]
	if in == nil {
		return ""
	}
	return [...]string{"idle", "waiting", "active", "unconfirmed", "unavailable", "stopped"}[in.phase]
}
