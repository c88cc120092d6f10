package rollout

import (
	"slices"

	"tendril/nodeproto"
)

// Pause sends nothing more until [Rollout.Resume].
func (r *Rollout) Pause() error {
	if r.Phase != Running && r.Phase != Paused {
		return r.cannot("paused")
	}
	r.Phase = Paused
	return nil
}

// Resume goes on after a pause or a stop. With retry the nodes that failed are tried
// again, even if it had finished; otherwise those that stopped it no longer count.
// A canary that failed is replaced by another.
func (r *Rollout) Resume(retry bool) error {
	if r.Phase == Cancelled || r.Phase == Finished && !retry {
		return r.cannot("resumed")
	}
	if i := slices.IndexFunc(r.Targets, func(t Target) bool { return t.TakenBy != "" }); i >= 0 && !slices.ContainsFunc(r.Targets, Target.Open) {
		return nodeproto.Refuse(nodeproto.CodeConflict, "the nodes that it has not reached have been taken over by the rollout %s", r.Targets[i].TakenBy)
	}
	for t := range r.each {
		switch {
		case t.Step != Failed:
		case retry && t.TakenBy == "":
			t.Sends, t.Excused = 0, false
			t.move(Waiting, "")
		case r.Phase == Stopped:
			t.Excused = true
		}
	}
	r.Phase, r.Reason = Running, ""
	return nil
}

// Cancel gives up on the nodes that have not been sent the change.
func (r *Rollout) Cancel() error {
	if r.Phase == Finished {
		return r.cannot("cancelled")
	}
	r.Phase = Cancelled
	return nil
}

// RollBack takes the change back from each node that this rollout gave it to.
// Repeating it tries again where that failed.
func (r *Rollout) RollBack() error {
	if !slices.ContainsFunc(r.Targets, func(t Target) bool { return t.Touched }) {
		return nodeproto.Refuse(nodeproto.CodeConflict, "the rollout has changed no node, so there is nothing to roll back")
	}
	for t := range r.each {
		if t.Back && t.Touched && (t.Step == Failed || t.Step == Skipped) {
			t.turnBack()
		}
	}
	r.Back, r.Phase, r.Reason = true, Running, ""
	return nil
}

// Yield leaves a node to a later rollout, so that this one cannot undo what that does.
func (r *Rollout) Yield(node, later string) {
	if t := r.Target(node); t != nil && t.Step != Done && t.Step != Skipped {
		t.TakenBy = later
	}
}

func (r *Rollout) cannot(be string) error {
	return nodeproto.Refuse(nodeproto.CodeConflict, "the rollout cannot be %s: its state is %q", be, r.State())
}
