package reflex

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"tendril/internal/bootclock"
	"tendril/internal/rule"
	"tendril/internal/storm"
	"tendril/nodeproto"
	"tendril/sensors"
)

const (
	// maxBacklog is how many firings of one reflex may wait on its slow commands.
	maxBacklog = 64
	// insistEvery is how often a level that was refused is tried again.
	insistEvery = 250 * time.Millisecond
	// echoWithin is how soon after a write a change of the output's file is put down to it.
	echoWithin = 2 * time.Second
)

// lane keeps one reflex's commands in order. Outputs do not wait in it, so a slow
// command never delays an undo. Runner.mu guards it.
type lane struct {
	tail    chan struct{} // closed when the latest job has finished
	backlog int
	// relent stops the retrying of levels, when the reflex has a newer wish.
	relent context.CancelFunc
}

// output orders the writes to one device. Jobs run side by side, so each write
// has a ticket, and one that a later ticket has overtaken is dropped.
type output struct {
	paths []string

	issued uint64 // guarded by Runner.mu, as are the next three
	cause  *rule.Cause
	level  any // the value whose sample is put down to cause
	wrote  time.Duration

	mu      sync.Mutex
	written uint64
}

// job is the steps of one effect.
type job struct {
	effect    rule.Effect
	acts      []act
	tickets   []uint64
	after     chan struct{} // the job before it in its lane
	overflow  bool
	insisting context.Context // nil if its levels are not to be retried
}

// launch starts an effect's steps. It needs r.mu.
func (r *Runner) launch(effect rule.Effect) {
	l := r.lanes[effect.Rule]
	if l == nil {
		l = &lane{relent: func() {}}
		r.lanes[effect.Rule] = l
	}
	l.relent()
	var insisting context.Context
	insisting, l.relent = context.WithCancel(r.life)
	if effect.Kind == rule.Cleared || effect.Kind == rule.Removed || effect.Kind == rule.Stopped {
		r.Devices.Outputs.Release(effect.Rule)
	}
	if len(effect.Steps) == 0 {
		return
	}

	x := r.reflexFor(effect)
	j := job{effect: effect, after: l.tail, overflow: l.backlog >= maxBacklog}
	if x.follows() {
		j.insisting = insisting
	}
	for _, step := range effect.Steps {
		a, ticket := x.acts[key(step)], uint64(0)
		if a.setting != nil {
			o := r.outputs[a.Device]
			o.issued++
			ticket, o.cause, o.level, o.wrote = o.issued, effect.Cause, float64(a.setting.Level), bootclock.Since()
		}
		j.acts, j.tickets = append(j.acts, a), append(j.tickets, ticket)
	}
	done := make(chan struct{})
	if !j.overflow {
		l.tail = done
		l.backlog++
	}
	r.busy.Go(func() {
		defer close(done)
		r.run(j)
		if j.overflow {
			return
		}
		j.awaitTurn()
		r.mu.Lock()
		defer r.mu.Unlock()
		l.backlog--
	})
}

func (j job) awaitTurn() {
	if j.after != nil {
		<-j.after
	}
}

// run tries every step in order, whatever became of the one before.
func (r *Runner) run(j job) {
	for i, a := range j.acts {
		var err error
		switch {
		case a.setting != nil:
			err = r.set(r.life, a, j.tickets[i])
			if err != nil && a.setting.Pulse == 0 && j.insisting != nil {
				r.busy.Go(func() { r.insist(j.insisting, a, j.tickets[i]) })
			}
		case j.overflow:
			err = nodeproto.Refuse(nodeproto.CodeBusy, "%d earlier firings are still waiting", maxBacklog)
		default:
			j.awaitTurn()
			err = r.command(a)
		}
		if err != nil && r.life.Err() == nil && !r.Halt.State().Halted {
			r.failed(j.effect, a, err)
		}
	}
}

// begin returns a context that ends with a halt, or with parent.
func (r *Runner) begin(parent context.Context, a act) (context.Context, context.CancelFunc, error) {
	untilHalt, err := r.Halt.Begin(a.Spec)
	if err == nil {
		err = parent.Err()
	}
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(untilHalt, a.Timeout())
	detach := context.AfterFunc(parent, cancel)
	return ctx, func() { detach(); cancel() }, nil
}

func (r *Runner) set(parent context.Context, a act, ticket uint64) error {
	o := r.outputs[a.Device]
	o.mu.Lock()
	defer o.mu.Unlock()
	if ticket < o.written {
		return nil
	}
	o.written = ticket
	ctx, cancel, err := r.begin(parent, a)
	if err != nil {
		return err
	}
	defer cancel()
	return r.Devices.Outputs.Set(ctx, a.Device, *a.setting)
}

// insist sets a level as soon as its interlock or its hardware lets it.
func (r *Runner) insist(ctx context.Context, a act, ticket uint64) {
	for !r.Halt.State().Halted {
		select {
		case <-time.After(insistEvery):
			if r.set(ctx, a, ticket) == nil {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}

func (r *Runner) command(a act) error {
	ctx, cancel, err := r.begin(r.life, a)
	if err != nil {
		return err
	}
	defer cancel()
	_, err = r.Devices.Run(ctx, a.Action, sensors.Request{Unconfined: a.unconfined, Fetch: func(context.Context, nodeproto.Blob) (io.ReadCloser, error) {
		return nil, nodeproto.Refuse(nodeproto.CodeBadArgs, "a reflex cannot be given files from the hub")
	}})
	return err
}

func (r *Runner) failed(effect rule.Effect, a act, err error) {
	data := map[string]any{"command": a.Name, "device": a.Device, "code": string(nodeproto.AsError(err).Code), "error": err.Error()}
	r.step(func(now rule.Moment) []rule.Effect {
		return r.happen(now, effect.Cause, storm.Event{Name: effect.Rule + ".failed", Data: data})
	})
}

// causeOfSample recognises the first sample that shows what a reflex wrote. It needs r.mu.
func (r *Runner) causeOfSample(device string, value any) *rule.Cause {
	o := r.outputs[device]
	if o == nil || o.level == nil {
		return nil
	}
	if on, isSwitch := value.(bool); isSwitch {
		value = map[bool]float64{true: 1}[on]
	}
	if value != o.level {
		return nil
	}
	o.level = nil
	return o.cause
}

// causeOfEvent recognises a watcher seeing the file that a reflex wrote. It needs r.mu.
func (r *Runner) causeOfEvent(data map[string]any, now rule.Moment) *rule.Cause {
	if path, ok := data["path"].(string); ok {
		for _, o := range r.outputs {
			if now.Mono-o.wrote < echoWithin && slices.Contains(o.paths, path) {
				return o.cause
			}
		}
	}
	return nil
}
