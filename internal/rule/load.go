package rule

import (
	"slices"

	"tendril/internal/rule/cond"
)

// Load makes rules the whole set. An unchanged rule carries on, even if it was
// compiled against another catalog. A changed one undoes and starts afresh, but
// keeps its cooldown and its place in its cron line. A missing one undoes.
func (e *Engine) Load(now Moment, rules []*Rule) []Effect {
	e.begin(now)
	kept := make(map[string]bool, len(rules))
	for _, r := range rules {
		kept[r.spec.ID] = true
		e.put(r)
	}
	// Removing last lets a renamed rule inherit readings and windows.
	for _, in := range slices.Clone(e.order) {
		if !kept[in.spec.ID] {
			e.remove(in)
		}
	}
	if len(e.saved) > 0 {
		e.saved = nil
		e.revision++
	}
	return e.finish()
}

// Put adds or replaces one rule, as Load would.
func (e *Engine) Put(now Moment, r *Rule) []Effect {
	e.begin(now)
	e.put(r)
	return e.finish()
}

// Remove drops one rule, as Load would.
func (e *Engine) Remove(now Moment, id string) []Effect {
	e.begin(now)
	if in := e.rules[id]; in != nil {
		e.remove(in)
	}
	return e.finish()
}

func (e *Engine) put(r *Rule) {
	id := r.spec.ID
	in := e.rules[id]
	switch {
	case in == nil:
		in = &instance{}
		in.timer.ring = func() { e.touch(in) }
		in.progress = resume(r, e.saved[id], e.now)
		delete(e.saved, id)
		e.rules[id], e.order = in, append(e.order, in)
	case in.digest != r.digest:
		e.retire(in)
		in.progress = resume(r, in.save(e.now), e.now)
	}
	// The new rule takes hold of its inputs before the old one lets go of its own.
	old, windows := in.Rule, in.env.Windows
	if old != nil {
		e.listeners.remove(in)
	}
	in.Rule, in.env = r, cond.Env{}
	e.bind(in)
	if old != nil {
		e.unbind(in, old, windows)
	}
	e.listeners.add(in)
	e.touch(in)
}

func (e *Engine) remove(in *instance) {
	e.retire(in)
	e.unbind(in, in.Rule, in.env.Windows)
	e.listeners.remove(in)
	e.timers.remove(&in.timer)
	e.order = without(e.order, in)
	delete(e.rules, in.spec.ID)
}

func (e *Engine) retire(in *instance) {
	in.env.Moment = e.now
	if in.phase.owesUndo() {
		e.release(in, Removed, idle, nil)
	}
	e.revision++
}
