package rule

import (
	"slices"
	"time"

	"tendril/internal/rule/cond"
	"tendril/internal/rule/window"
)

// patience is the least that a reading's first sample is waited for.
const patience = 30 * time.Second

// reading is a reading that some rule uses. Rules share it and its windows, so
// a new or changed rule starts with what the others have seen.
type reading struct {
	cond.Reading
	field   Field
	expiry  timer
	users   []*instance
	windows []*sharedWindow
}

type sharedWindow struct {
	*window.Window
	length time.Duration
	users  int
}

// Awaited lists the readings that rules use and that have had no sample yet.
// After loading rules, give the engine the latest value of each that is still
// fresh: a device that reports only changes may not speak again for days.
func (e *Engine) Awaited() (names []string) {
	for name, r := range e.readings {
		if r.Awaited {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (e *Engine) sample(r *reading, raw any) {
	value := cond.ValueOf(raw).As(r.field.Type)
	if value.Known() {
		r.At, r.Seen = e.now.Mono, true
	}
	e.update(r, value, e.now.Mono)
	e.setExpiry(r)
}

func (e *Engine) update(r *reading, value cond.Value, at time.Duration) {
	r.Value, r.Awaited = value, false
	for _, w := range r.windows {
		w.set(at, value)
	}
	for _, in := range r.users {
		if in.follows() {
			e.touch(in)
		}
	}
}

func (w *sharedWindow) set(at time.Duration, value cond.Value) {
	n, known := value.Number()
	w.Set(at, n, known)
}

func (e *Engine) setExpiry(r *reading) {
	due := cond.Never
	switch {
	case r.Awaited:
		due = r.At + max(r.field.Fresh, patience)
	case r.Value.Known() && r.field.Fresh > 0:
		due = r.At + r.field.Fresh
	}
	e.timers.set(&r.expiry, due)
}

// bind connects a rule to its readings and windows.
func (e *Engine) bind(in *instance) {
	for _, input := range in.inputs.Readings {
		r := e.readings[input.Name]
		if r == nil {
			r = &reading{Reading: cond.Reading{At: e.now.Mono, Awaited: true}}
			r.expiry.ring = func() { e.update(r, cond.Value{}, r.expiry.due) }
			e.readings[input.Name] = r
		}
		if input.Field != (Field{}) { // else the rule was compiled before its catalog came
			r.field = input.Field
		}
		r.users = append(r.users, in)
		e.setExpiry(r)
		in.env.Readings = append(in.env.Readings, &r.Reading)
	}
	for _, span := range in.inputs.Windows {
		w := e.readings[in.inputs.Readings[span.Reading].Name].window(span.Length, e.now.Mono)
		w.users++
		in.env.Windows = append(in.env.Windows, w.Window)
	}
}

// window returns the reading's window of that length, which it starts if need be.
func (r *reading) window(length, now time.Duration) *sharedWindow {
	for _, w := range r.windows {
		if w.length == length {
			return w
		}
	}
	w := &sharedWindow{Window: window.New(length), length: length}
	w.set(now, r.Value)
	r.windows = append(r.windows, w)
	return w
}

// unbind reverses the bind that gave in those windows for that rule, and forgets
// what is then unused.
func (e *Engine) unbind(in *instance, rule *Rule, windows []*window.Window) {
	for _, input := range rule.inputs.Readings {
		r := e.readings[input.Name]
		for _, w := range r.windows {
			if slices.Contains(windows, w.Window) {
				w.users--
			}
		}
		r.windows = slices.DeleteFunc(r.windows, func(w *sharedWindow) bool { return w.users == 0 })
		if r.users = without(r.users, in); len(r.users) == 0 {
			e.timers.remove(&r.expiry)
			delete(e.readings, input.Name)
		}
	}
}

// without removes the last occurrence of in, so that one that is bound twice
// during a reload keeps its place in the order of evaluation.
func without(list []*instance, in *instance) []*instance {
	for i, other := range slices.Backward(list) {
		if other == in {
			return slices.Delete(list, i, i+1)
		}
	}
	return list
}
