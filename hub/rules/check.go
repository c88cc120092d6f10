package rules

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"tendril/hub/rules/live"
	"tendril/internal/config"
	"tendril/nodeproto"
	"tendril/nodeproto/guard"
)

const (
	// MaxRules is how many rules the config may hold.
	MaxRules = 1000
	// own starts a rule's id in the engine, which makes its event NODE.NAME like any other.
	own   = live.Hub + "."
	maxID = 60
)

// entry is one rule in the config.
type entry struct {
	nodeproto.ReflexSpec
	place config.Section

	logged string // the last mistake
	mishap string // what last went wrong as it ran
}

func (e *entry) follows() bool { return e.On == "" && e.Every == 0 && e.Cron == "" }

// parse checks what needs no manifest.
func parse(sections []config.Section) (entries []*entry, err error) {
	if len(sections) > MaxRules {
		return nil, sections[MaxRules].Errorf("there may be %d rules at most", MaxRules)
	}
	var problems []error
	for _, section := range sections {
		e := &entry{place: section}
		if err := section.Decode(&e.ReflexSpec); err != nil {
			problems = append(problems, err)
			continue
		}
		id := section.Key("id")
		problems = append(problems, id.Wrap(nodeproto.CheckName("the id", e.ID)), section.Key("on").Wrap(live.CheckEvent(e.On)))
		if len(e.ID) > maxID {
			problems = append(problems, id.Errorf("a rule's id has %d characters at most", maxID))
		} else if slices.ContainsFunc(entries, func(other *entry) bool { return other.ID == e.ID }) {
			problems = append(problems, id.Errorf("another rule has the id %q", e.ID))
		}
		entries = append(entries, e)
	}
	return entries, errors.Join(problems...)
}

// check holds a rule against the manifests as they are now. It returns a node
// that the rule still waits for, if any. It needs r.mu.
func (r *Runner) check(e *entry) (awaits string, err error) {
	awaits = r.engine.Awaits(own + e.ID)
	problems := []error{live.Place(e.place, r.engine.Mistake(own+e.ID))}
	for _, list := range []struct {
		key   string
		steps []nodeproto.Step
	}{{"do", e.Do}, {"undo", e.Undo}} {
		for i, step := range list.steps {
			place := e.place.Key(list.key).Index(i)
			if step.Node == "" {
				problems = append(problems, place.Errorf(`a step of a hub's rule needs "node", which says where it runs`))
			} else if node, _ := r.Fleet.Get(step.Node); !live.Described(node) {
				awaits = cmp.Or(awaits, step.Node)
			} else if _, _, err := guard.ClearStep(node.Manifest, step); err != nil {
				problems = append(problems, place.Errorf("on %s: %w", step.Node, err))
			}
		}
	}
	return awaits, errors.Join(problems...)
}

// recheck logs a mistake that a node's new manifest brings to light, once. It needs r.mu.
func (r *Runner) recheck(node string) {
	for _, e := range r.entries {
		runsThere := func(step nodeproto.Step) bool { return step.Node == node }
		if !strings.Contains(e.When, node) && !strings.Contains(e.Clear, node) &&
			!slices.ContainsFunc(e.Do, runsThere) && !slices.ContainsFunc(e.Undo, runsThere) {
			continue
		}
		if _, err := r.check(e); err == nil {
			e.logged = ""
		} else if err.Error() != e.logged {
			e.logged = err.Error()
			r.Log.Error("a rule does not fit its node", "rule", e.ID, "error", err)
		}
	}
}

// List says how each rule stands, in the order of the config.
func (r *Runner) List() []live.Status {
	all := make([]live.Status, len(r.entries))
	awaited := make([]string, len(r.entries))
	r.mu.Lock()
	for i, e := range r.entries {
		var err error
		awaited[i], err = r.check(e)
		all[i] = live.Status{ID: e.ID, Kind: "rule", Status: r.engine.Phase(own + e.ID), Problem: cmp.Or(r.engine.Lag(own+e.ID), e.mishap, r.crossings[e.ID].problem())}
		if err != nil {
			all[i].Problem, awaited[i] = err.Error(), ""
		}
	}
	r.mu.Unlock()
	for i, e := range r.entries {
		if node := cmp.Or(awaited[i], r.AwaitsEvent(e.On)); node != "" && all[i].Status == "idle" {
			all[i].Status, all[i].Problem = "pending", r.Pending(node)
		}
	}
	return all
}
