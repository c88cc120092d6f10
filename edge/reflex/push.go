package reflex

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"tendril/internal/rule"
	"tendril/internal/statefile"
	"tendril/internal/suggest"
	"tendril/nodeproto"
	"tendril/sensors"
)

const (
	pushedFile   = "reflexes.json"
	pushedFormat = 1
)

// Commands are those by which the hub sees and changes the reflexes.
func (r *Runner) Commands() []sensors.Command {
	return []sensors.Command{
		sensors.Handle(nodeproto.ReflexList, r.list),
		sensors.Handle(nodeproto.ReflexCheck, r.check),
		sensors.Handle(nodeproto.ReflexAdd, r.add),
		sensors.Handle(nodeproto.ReflexRemove, r.remove),
	}
}

// Reload replaces the reflexes of the node's own file. Those that have not
// changed carry on undisturbed.
func (r *Runner) Reload(own []*Reflex) {
	r.editing.Lock()
	defer r.editing.Unlock()
	r.own = own
	var pushed []nodeproto.ReflexSpec
	if r.unreadable = statefile.Read(filepath.Join(r.Dir, pushedFile), pushedFormat, &pushed); r.unreadable != nil {
		r.Log.Error("cannot read the pushed reflexes", "error", r.unreadable)
	} else {
		r.pushed = pushed
	}
	r.load()
}

// load needs r.editing.
func (r *Runner) load() {
	var reflexes []*Reflex
	problems := map[string]string{}
	take := func(what, id string, x *Reflex, err error) {
		if err == nil {
			reflexes = append(reflexes, x)
		} else if problems[id] = err.Error(); problems[id] != r.problems[id] {
			r.Log.Warn(what+" is not running", "reflex", id, "error", err)
		}
	}
	for _, own := range r.own {
		x, err := r.Bind(own)
		take("a reflex", own.ID(), x, err)
	}
	for _, spec := range r.pushed {
		// The file or the guard may have changed since it was accepted.
		x, err := r.accept(spec)
		take("a pushed reflex", spec.ID, x, err)
	}
	r.problems = problems
	r.step(func(now rule.Moment) []rule.Effect { return r.swap(now, reflexes) })
}

// swap makes reflexes the whole set. It needs r.mu.
func (r *Runner) swap(now rule.Moment, reflexes []*Reflex) []rule.Effect {
	r.carryOut(r.engine.Tick(now), now) // whatever is due belongs to the old set
	r.retired, r.reflexes = r.reflexes, map[string]*Reflex{}
	var rules []*rule.Rule
	for _, x := range reflexes {
		r.reflexes[x.ID()], rules = x, append(rules, x.rule)
	}
	r.carryOut(r.engine.Load(now, rules), now)
	for id, l := range r.lanes {
		if r.reflexes[id] == nil {
			l.relent()
			delete(r.lanes, id)
		}
	}
	r.retired = nil
	r.releaseStale()

	var known []rule.Reading
	for _, name := range r.engine.Awaited() {
		if latest, ok := r.latest[name]; ok && now.Mono < latest.until {
			known = append(known, rule.Reading{Name: name, Value: latest.value})
		}
	}
	return r.engine.Sample(now, nil, known...)
}

// accept needs r.editing.
func (r *Runner) accept(spec nodeproto.ReflexSpec) (*Reflex, error) {
	if err := r.checkNotOwn(spec.ID); err != nil {
		return nil, err
	}
	x, err := compile(spec, r.Devices.Extend(r.Manifest), r.Devices)
	if _, mistake := errors.AsType[*rule.Error](err); mistake || x != nil && x.unbound {
		err = nodeproto.Refuse(nodeproto.CodeBadArgs, "%v", err)
	}
	return x, err
}

func (r *Runner) checkNotOwn(id string) error {
	if slices.ContainsFunc(r.own, func(x *Reflex) bool { return x.ID() == id }) {
		return nodeproto.Refuse(nodeproto.CodeDenied, "the reflex %s is in the node's own file, and can be changed only there", id)
	}
	return nil
}

func (r *Runner) check(_ context.Context, args nodeproto.ReflexArgs, _ sensors.Request) (sensors.Reply, error) {
	r.editing.Lock()
	defer r.editing.Unlock()
	_, err := r.accept(args.Reflex)
	return sensors.Reply{Data: map[string]any{"id": args.Reflex.ID, "replaces": r.indexOf(args.Reflex.ID) >= 0}}, err
}

func (r *Runner) indexOf(id string) int {
	return slices.IndexFunc(r.pushed, func(spec nodeproto.ReflexSpec) bool { return spec.ID == id })
}

func (r *Runner) add(_ context.Context, args nodeproto.ReflexArgs, _ sensors.Request) (sensors.Reply, error) {
	r.editing.Lock()
	defer r.editing.Unlock()
	if _, err := r.accept(args.Reflex); err != nil {
		return sensors.Reply{}, err
	}
	pushed := slices.Clone(r.pushed)
	if i := r.indexOf(args.Reflex.ID); i >= 0 {
		pushed[i] = args.Reflex
	} else if pushed = append(pushed, args.Reflex); len(pushed) > MaxReflexes {
		return sensors.Reply{}, nodeproto.Refuse(nodeproto.CodeBusy, "%d reflexes have been pushed to this node already", MaxReflexes)
	}
	err := r.replace(pushed)
	if err == nil {
		r.step(func(now rule.Moment) []rule.Effect { return r.engine.Rearm(now, args.Reflex.ID) })
	}
	return sensors.Reply{Data: map[string]string{"id": args.Reflex.ID}}, err
}

func (r *Runner) remove(_ context.Context, args nodeproto.ReflexRemoveArgs, _ sensors.Request) (sensors.Reply, error) {
	r.editing.Lock()
	defer r.editing.Unlock()
	if i := r.indexOf(args.ID); i >= 0 {
		return sensors.Reply{Data: args}, r.replace(slices.Delete(slices.Clone(r.pushed), i, i+1))
	}
	var ids []string
	for _, spec := range r.pushed {
		ids = append(ids, spec.ID)
	}
	return sensors.Reply{}, cmp.Or[error](r.checkNotOwn(args.ID), nodeproto.Refuse(nodeproto.CodeNotFound, "no reflex has the id %.80q%s", args.ID, suggest.Hint(args.ID, ids)))
}

// replace stores pushed and then runs it, so what runs is what a restart would run.
func (r *Runner) replace(pushed []nodeproto.ReflexSpec) error {
	err := r.unreadable // writing now would destroy what that file holds
	if err == nil {
		err = statefile.Write(filepath.Join(r.Dir, pushedFile), pushedFormat, pushed)
	}
	if err != nil {
		return nodeproto.Refuse(nodeproto.CodeUnavailable, "cannot store the reflexes: %v", err)
	}
	r.pushed = pushed
	r.load()
	return nil
}

func (r *Runner) list(context.Context, nodeproto.NoArgs, sensors.Request) (sensors.Reply, error) {
	r.editing.Lock()
	defer r.editing.Unlock()
	all := []nodeproto.ReflexStatus{}
	for _, x := range r.own {
		status := nodeproto.ReflexStatus{ReflexSpec: x.rule.Spec()}
		if bound, err := r.Bind(x); err != nil && bound != nil {
			status.Status, status.Problem = "pending", err.Error()
		} else if err != nil {
			status.Status, status.Problem = "invalid", err.Error()
		}
		all = append(all, status)
	}
	for _, spec := range r.pushed {
		status := nodeproto.ReflexStatus{ReflexSpec: spec, Pushed: true}
		if _, err := r.accept(spec); err != nil {
			status.Status, status.Problem = "invalid", err.Error()
		}
		all = append(all, status)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range all {
		all[i].Status = cmp.Or(all[i].Status, r.engine.Status(all[i].ID))
	}
	return sensors.Reply{Data: all}, nil
}
