package rules

import (
	"fmt"
	"slices"
	"time"

	"tendril/hub/access"
	"tendril/hub/calls"
	"tendril/hub/rules/live"
	"tendril/internal/rule"
	"tendril/nodeproto"
)

// maxBacklog is how many firings of one rule may be under way on one node.
const maxBacklog = 64

// act is a step that a firing wants run.
type act struct {
	nodeproto.Step
	cause *rule.Cause
	// output is nil unless the step sets one. Jobs run side by side, so each
	// write has a ticket, and one that a later ticket has overtaken is dropped.
	output *output
	ticket uint64
	level  any   // a number, or one of the output's choices
	wish   *wish // nil unless it is to be set again
}

// job is the steps of one effect on one node, which run in order.
type job struct {
	entry *entry
	kind  rule.Kind
	acts  []*act
	born  time.Time
	lane  *lane
	// after is closed when the job before it in its lane has ended, and done when it has.
	after, done chan struct{}
}

// lane keeps one rule's commands to one node in order. Outputs do not wait in
// it, so a slow command never delays an undo.
type lane struct {
	tail    chan struct{}
	backlog int
}

type laneKey struct{ rule, node string }

// launch turns an effect into jobs. It needs r.mu.
func (r *Runner) launch(e *entry, effect rule.Effect) {
	inForce := effect.Kind == rule.Fired || effect.Kind == rule.Reasserted
	if e.follows() {
		r.cross(e.ID, effect.Kind)
		r.withdraw(func(w *wish) bool { return w.held && w.rule == e.ID })
		delete(r.holding, e.ID)
		if undo := slices.DeleteFunc(slices.Clone(e.Undo), func(s nodeproto.Step) bool { return !s.IsLevel() }); inForce && len(undo) > 0 {
			r.holding[e.ID] = undo
		}
	}
	e.mishap = ""
	jobs := map[string]*job{}
	for _, step := range effect.Steps {
		if inForce && step.IsLevel() && slices.Contains(r.crossings[e.ID].Cut, r.keyOf(step)) {
			continue
		}
		a := r.prepare(step, effect.Cause)
		if e.follows() && step.IsLevel() {
			r.wish(e.ID, a, inForce)
			a.wish.again = effect.Kind == rule.Reasserted
		}
		if jobs[step.Node] == nil {
			jobs[step.Node] = &job{entry: e, kind: effect.Kind, born: time.Now(), done: make(chan struct{})}
		}
		jobs[step.Node].acts = append(jobs[step.Node].acts, a)
	}
	for node, j := range jobs {
		r.queue(laneKey{e.ID, node}, j)
	}
}

// queue needs r.mu.
func (r *Runner) queue(key laneKey, j *job) {
	if r.lanes[key] == nil {
		r.lanes[key] = &lane{tail: make(chan struct{})}
		close(r.lanes[key].tail)
	}
	if j.lane = r.lanes[key]; j.lane.backlog >= maxBacklog {
		for _, a := range j.acts {
			r.ended(j, a, nodeproto.Refuse(nodeproto.CodeBusy, "%d earlier firings are still under way", maxBacklog))
		}
		return
	}
	j.after, j.lane.tail = j.lane.tail, j.done
	j.lane.backlog++
	r.ready = append(r.ready, j)
	r.nudge()
}

// run tries every step, whatever became of the one before.
func (r *Runner) run(j *job) {
	defer close(j.done)
	for _, a := range j.acts {
		var err error
		if a.output != nil {
			err = r.set(j.entry.ID, a, j.born)
		} else {
			<-j.after
			err = r.call(j.entry.ID, a, j.born)
		}
		r.mu.Lock()
		r.ended(j, a, err)
		r.mu.Unlock()
	}
	<-j.after
	r.mu.Lock()
	defer r.mu.Unlock()
	j.lane.backlog--
}

// maxWait is how long after its firing a step that is not a wish may still be sent.
const maxWait = 6 * live.Late

func (r *Runner) call(id string, a *act, fired time.Time) error {
	if waited := time.Since(fired); waited > maxWait && a.wish == nil {
		return nodeproto.Refuse(nodeproto.CodeExpired, "earlier steps kept it waiting for %v", waited.Round(time.Second))
	}
	caller := access.Caller{Name: "rule " + id, Origin: nodeproto.Reflex}
	return r.Call(r.life, calls.Request{Caller: caller, Node: a.Node, Command: a.Command, Args: a.Args}).Err()
}

// ended deals with the end of a step's first attempt. It needs r.mu.
func (r *Runner) ended(j *job, a *act, err error) {
	if a.wish != nil {
		r.settle(a.wish, err)
	}
	// After a restart of the hub, the target may only be slower to return than the source.
	expected := nodeproto.Is(err, nodeproto.CodeHalted) || j.kind == rule.Reasserted && nodeproto.Is(err, nodeproto.CodeOffline)
	if err == nil || expected || r.life.Err() != nil {
		return
	}
	j.entry.mishap = fmt.Sprintf("%s on %s: %v", a.Command, a.Node, err)
	data := map[string]any{"node": a.Node, "command": a.Command, "code": string(nodeproto.AsError(err).Code), "error": err.Error()}
	r.note(j.entry.ID+failedSuffix, data)
	r.engine.Event(a.cause, own+j.entry.ID+failedSuffix, data)
}
