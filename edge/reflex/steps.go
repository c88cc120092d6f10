package reflex

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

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
)

// lane keeps one reflex's commands in order. Outputs do not wait in it, so a slow
// command never delays an undo. Runner.mu guards it.
type lane struct {
	tail    *job // the latest
	backlog int
	// wish is the job whose levels are retried if they are refused, until the reflex has a newer one.
	wish *job
	// asking is true while the model has a question of the reflex's.
	asking bool
}

// relent stops the retrying of levels.
func (l *lane) relent() {
	if l.wish != nil {
		for _, stop := range l.wish.retries {
			stop()
		}
	}
	l.wish = nil
}

// output orders the writes to one device. Jobs run side by side, so each write
// has a ticket, and one that a later ticket has overtaken is dropped.
type output struct {
	paths []string

	issued uint64 // guarded by Runner.mu, as are the next three
	cause  *rule.Cause
	level  any // the value whose sample is put down to cause
	wrote  time.Duration

	// newest is the highest ticket that has come to be written. Those behind it give
	// way at once, so a reflex that is faster than its driver builds no queue.
	newest  atomic.Uint64
	writing sync.Mutex
}

// job is the steps of one effect. It and its tasks go by pointer, to keep the stack small.
type job struct {
	effect   rule.Effect
	lane     *lane
	tasks    []task
	after    *job // the one before it in its lane, until that has finished
	overflow bool
	retries  []context.CancelFunc // guarded by Runner.mu
	// head ends when the outputs at the head of the list have been set, and whole when the job has finished.
	head, whole sync.WaitGroup
}

// task is one step of a job.
type task struct {
	*act
	// untilHalt dates from the firing, so a resume revives nothing. It is nil if
	// the node was halted then.
	untilHalt context.Context
	output    *output
	ticket    uint64
}

// launch starts an effect's steps, once the heads of first have been set. It returns
// nil if there is nothing to do. It needs r.mu.
func (r *Runner) launch(effect rule.Effect, now rule.Moment, first []*job) *job {
	l := r.lanes[effect.Rule]
	if l == nil {
		l = &lane{}
		r.lanes[effect.Rule] = l
	}
	l.relent()
	if effect.Kind == rule.Cleared || effect.Kind == rule.Removed || effect.Kind == rule.Stopped {
		r.Devices.Outputs.Release(func(id string) bool { return id == effect.Rule })
	}
	if len(effect.Steps) == 0 {
		return nil
	}

	j := r.plan(effect, now, l)
	j.head.Add(1)
	j.whole.Add(1)
	if !j.overflow {
		l.tail = j
		l.backlog++
	}
	r.start(func() {
		defer j.whole.Done()
		for _, earlier := range first {
			earlier.head.Wait()
		}
		r.run(j)
		if !j.overflow {
			j.awaitTurn()
			r.mu.Lock()
			defer r.mu.Unlock()
			l.backlog--
		}
	})
	return j
}

// start runs work on the goroutine that stands by, or on a new one if that is busy.
// A new one would first have to grow its stack, which is a fifth of the way to an output.
func (r *Runner) start(work func()) {
	select {
	case r.standby <- work:
	default:
		r.jobs.Go(work)
	}
}

func (r *Runner) standBy() {
	for {
		select {
		case work := <-r.standby:
			work()
		case <-r.life.Done():
			return
		}
	}
}

// plan needs r.mu.
func (r *Runner) plan(effect rule.Effect, now rule.Moment, l *lane) *job {
	x := r.reflexes[effect.Rule]
	if effect.Kind == rule.Removed {
		x = r.retired[effect.Rule]
	}
	j := &job{effect: effect, lane: l, after: l.tail, overflow: l.backlog >= maxBacklog}
	if x.follows {
		l.wish = j
	}
	for _, a := range x.actsOf(effect.Kind) {
		t := task{act: a}
		t.untilHalt, _ = r.Halt.Begin(t.Spec)
		if t.setting != nil {
			o := r.outputs[t.Device]
			if o == nil { // it is adopted
				o = &output{}
				r.outputs[t.Device] = o
			}
			o.issued++
			t.output, t.ticket, o.cause, o.level, o.wrote = o, o.issued, effect.Cause, t.Args["value"], now.Mono
		}
		j.tasks = append(j.tasks, t)
	}
	return j
}

func (j *job) awaitTurn() {
	if j.after != nil {
		j.after.whole.Wait()
		j.after = nil // or a lane would keep every job that it ever had
	}
}

// run tries every step in order, whatever became of the one before.
func (r *Runner) run(j *job) {
	var once sync.Once
	headSet := func() { once.Do(j.head.Done) }
	defer headSet()
	var seen sight
	for i := range j.tasks {
		t := &j.tasks[i]
		var err error
		switch {
		case t.untilHalt == nil:
			continue
		case t.setting != nil:
			err = r.set(t.untilHalt, t)
			if err != nil && t.setting.Pulse == 0 {
				r.retry(j, t)
			}
		case j.overflow:
			err = nodeproto.Refuse(nodeproto.CodeBusy, "%d earlier firings are still waiting", maxBacklog)
		case isQuestion(t.Action):
			headSet()
			err = r.ask(j, t, seen)
		default:
			headSet()
			j.awaitTurn()
			var reply sensors.Reply
			reply, err = r.command(t, nil)
			seen.note(reply, err)
		}
		if err != nil && t.untilHalt.Err() == nil {
			r.failed(j, t, err)
		}
	}
}

func (r *Runner) set(ctx context.Context, t *task) error {
	o := t.output
	for newest := o.newest.Load(); newest < t.ticket && !o.newest.CompareAndSwap(newest, t.ticket); {
		newest = o.newest.Load()
	}
	o.writing.Lock()
	defer o.writing.Unlock()
	if t.ticket < o.newest.Load() {
		return nil
	}
	return r.Devices.Outputs.Set(ctx, t.Device, *t.setting)
}

// retry insists on a level for as long as j is the reflex's wish.
func (r *Runner) retry(j *job, t *task) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if j.lane.wish == j {
		ctx, stop := context.WithCancel(t.untilHalt)
		j.retries = append(j.retries, stop)
		r.jobs.Go(func() { r.insist(ctx, t) })
	}
}

// insist sets a level as soon as its interlock or its hardware lets it.
func (r *Runner) insist(ctx context.Context, t *task) {
	for {
		select {
		case <-time.After(insistEvery):
			if r.set(ctx, t) == nil {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}

// command runs a step. The only file that it can fetch is the one given.
func (r *Runner) command(t *task, file []byte) (sensors.Reply, error) {
	if err := cmp.Or(t.untilHalt.Err(), r.life.Err()); err != nil {
		return sensors.Reply{}, err
	}
	ctx, cancel := context.WithTimeout(t.untilHalt, t.Timeout())
	defer cancel()
	defer context.AfterFunc(r.life, cancel)()
	return r.Devices.Run(ctx, t.Action, sensors.Request{Unconfined: t.unconfined, Fetch: func(context.Context, nodeproto.Blob) (io.ReadCloser, error) {
		if file == nil {
			return nil, nodeproto.Refuse(nodeproto.CodeBadArgs, "a reflex cannot be given files from the hub")
		}
		return io.NopCloser(bytes.NewReader(file)), nil
	}})
}

func (r *Runner) failed(j *job, t *task, err error) {
	data := map[string]any{"command": t.Name, "device": t.Device, "code": string(nodeproto.AsError(err).Code), "error": err.Error()}
	r.step(func(now rule.Moment) []rule.Effect {
		return r.happen(now, j.effect.Cause, storm.Event{Name: j.effect.Rule + ".failed", Data: data})
	})
}
