package reflex

import (
	"errors"
	"fmt"
	"slices"

	"tendril/edge/devices"
	"tendril/edge/outputs"
	"tendril/internal/config"
	"tendril/internal/rule"
	"tendril/nodeproto"
	"tendril/nodeproto/guard"
)

// MaxReflexes is how many a node's file may hold, and how many may be pushed to it.
const MaxReflexes = 256

// Reflex is one that has been checked against a node's devices, guard and interlocks.
type Reflex struct {
	rule *rule.Rule
	// do and undo have every step, checked in advance so that firing takes no time.
	do, undo []*act
	// follows is true of a reflex that stays in force while its condition holds.
	follows bool
	// unbound is true if it names adopted devices, and needs [Runner.Bind].
	unbound bool
}

// act is a step that is ready to run.
type act struct {
	nodeproto.Action
	step       nodeproto.Step
	unconfined bool
	// setting is not nil if the step sets an output.
	setting *outputs.Setting
}

// actsOf returns the steps of one of the reflex's effects, as they were prepared.
func (x *Reflex) actsOf(kind rule.Kind) []*act {
	switch kind {
	case rule.Fired:
		return x.do
	case rule.Reasserted:
		return slices.DeleteFunc(slices.Clone(x.do), func(a *act) bool { return !a.step.IsLevel() })
	default:
		return x.undo
	}
}

// ID is the reflex's id.
func (x *Reflex) ID() string { return x.rule.Spec().ID }

// stepError is a mistake in one step.
type stepError struct {
	list  string // do or undo
	index int
	err   error
}

func (e *stepError) Error() string { return fmt.Sprintf("%s[%d]: %v", e.list, e.index, e.err) }
func (e *stepError) Unwrap() error { return e.err }

// compile returns an unbound reflex beside a [notAdopted] error.
func compile(spec nodeproto.ReflexSpec, manifest *nodeproto.Manifest, set *devices.Set) (*Reflex, error) {
	var missing notAdopted
	awaits := func(name string) bool {
		if set.Adopter(name) == nil {
			return false
		}
		missing = append(missing, name)
		return true
	}
	catalog := rule.CatalogOf(manifest)
	catalog.Pending = awaits
	compiled, err := rule.Compile(spec, catalog)
	if err != nil {
		return nil, err
	}
	x := &Reflex{rule: compiled, follows: spec.On == "" && spec.Every == 0 && spec.Cron == ""}
	for _, list := range []struct {
		name  string
		steps []nodeproto.Step
		acts  *[]*act
	}{{"do", spec.Do, &x.do}, {"undo", spec.Undo, &x.undo}} {
		for i, step := range list.steps {
			if device, _ := step.Args["device"].(string); manifest.Device(device).ID == "" && awaits(device) {
				continue
			}
			a, err := x.prepare(step, manifest, set)
			if err != nil {
				return nil, &stepError{list.name, i, err}
			}
			a.step = step
			*list.acts = append(*list.acts, &a)
		}
	}
	if x.unbound = len(missing) > 0; x.unbound {
		return x, missing
	}
	return x, nil
}

func (x *Reflex) prepare(step nodeproto.Step, manifest *nodeproto.Manifest, set *devices.Set) (act, error) {
	if step.Node != "" {
		return act{}, nodeproto.Refuse(nodeproto.CodeBadArgs, "a reflex acts on its own node; for another, write a rule in the hub's config")
	}
	action, matched, err := guard.ClearStep(manifest, step)
	if err == nil && isQuestion(action) {
		err = checkQuestion(action)
	}
	if err != nil || action.Name != nodeproto.OutputSet.Name {
		return act{Action: action, unconfined: matched.Unconfined}, err
	}
	setting := outputs.SettingOf(action)
	if x.follows { // any other never clears, so it would latch an output for ever
		setting.Reflex = x.ID()
	}
	return act{Action: action, setting: &setting}, set.Outputs.Limits(action.Device).Allow(action.Device, setting.Level, setting.Pulse)
}

// Parse checks the reflexes in a node's file. Every error has its place.
func Parse(entries []config.Section, manifest *nodeproto.Manifest, set *devices.Set) ([]*Reflex, error) {
	if len(entries) > MaxReflexes {
		return nil, entries[MaxReflexes].Errorf("a node has %d reflexes at most", MaxReflexes)
	}
	var all []*Reflex
	var problems []error
	seen := map[string]bool{}
	for _, entry := range entries {
		var spec nodeproto.ReflexSpec
		if err := entry.Decode(&spec); err != nil {
			problems = append(problems, err)
			continue
		}
		x, err := compile(spec, manifest, set)
		if x != nil && x.unbound {
			err = nil
		}
		if mistake, ok := errors.AsType[*rule.Error](err); ok {
			err = entry.Key(mistake.Key).Errorf("%s", mistake.Detail())
		} else if mistake, ok := errors.AsType[*stepError](err); ok {
			err = entry.Key(mistake.list).Index(mistake.index).Wrap(mistake.err)
		} else if seen[spec.ID] {
			err = entry.Key("id").Errorf("another reflex has the id %q", spec.ID)
		}
		seen[spec.ID] = true
		all, problems = append(all, x), append(problems, entry.Wrap(err))
	}
	return all, errors.Join(problems...)
}
