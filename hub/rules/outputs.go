package rules

import (
	"strings"
	"sync"
	"time"

	"tendril/hub/rules/live"
	"tendril/internal/rule"
	"tendril/nodeproto"
)

type outputKey struct {
	Node   string `json:"node"`
	Device string `json:"device"`
}

// output orders the writes to one device, and recognises their echo.
type output struct {
	// last and the next two are guarded by Runner.mu.
	last           *act
	sampled, heard bool

	writing sync.Mutex // held for the length of a call
	written uint64     // the ticket of the last write that succeeded
}

// argsOf returns the arguments of a step of output.set as its node will read them.
// The call reports what is wrong with them.
func (r *Runner) argsOf(step nodeproto.Step) nodeproto.Args {
	if node, _ := r.Fleet.Get(step.Node); live.Described(node) {
		if action, err := node.Manifest.Resolve(step.Command, step.Args); err == nil {
			return action.Args
		}
	}
	if args, err := nodeproto.OutputSet.Check(step.Args); err == nil {
		return args
	}
	return step.Args // the value may be a choice, which only the manifest knows
}

// keyOf names the output that a step of output.set writes.
func (r *Runner) keyOf(step nodeproto.Step) outputKey {
	device, _ := r.argsOf(step)["device"].(string)
	return outputKey{step.Node, device}
}

// prepare needs r.mu.
func (r *Runner) prepare(step nodeproto.Step, cause *rule.Cause) *act {
	a := &act{Step: step, cause: cause}
	if step.Command != nodeproto.OutputSet.Name {
		return a
	}
	switch level := r.argsOf(step)["value"].(type) {
	case float64, string:
		a.level = level
	}
	key := r.keyOf(step)
	if r.outputs[key] == nil {
		r.outputs[key] = &output{}
	}
	r.tickets++
	a.output, a.ticket = r.outputs[key], r.tickets
	return a
}

// set writes to an output, unless a later write has overtaken this one.
func (r *Runner) set(id string, a *act, fired time.Time) error {
	r.mu.Lock()
	again := a.wish != nil && a.wish.again
	r.mu.Unlock()
	if again {
		r.awaitNews(a.Node)
	}
	o := a.output
	o.writing.Lock()
	defer o.writing.Unlock()
	r.mu.Lock()
	ticket := a.ticket
	// A level whose rule has let go must not arrive after the wait for a slow write.
	obsolete := ticket < o.written || a.wish != nil && a.wish.withdrawn && (again || time.Since(fired) > live.Late)
	if !obsolete {
		o.last, o.sampled, o.heard = a, false, false
		if a.wish != nil {
			a.wish.sent = time.Now()
		}
	}
	r.mu.Unlock()
	if obsolete {
		return nil
	}
	err := r.call(id, a, fired)
	if err == nil {
		o.written = ticket
	}
	return err
}

// echoed returns the output that a reading belongs to, if it shows the level last written.
func (r *Runner) echoed(node, reading string, value any) *output {
	device, isLevel := strings.CutSuffix(reading, ".value")
	if on, isSwitch := value.(bool); isSwitch {
		value = map[bool]float64{true: 1}[on]
	}
	if o := r.outputs[outputKey{node, device}]; isLevel && o != nil && o.last != nil && value != nil && value == o.last.level {
		return o
	}
	return nil
}

// causeOfSample recognises the first sample that shows what a rule wrote. It needs r.mu.
func (r *Runner) causeOfSample(node, reading string, value any) *rule.Cause {
	o := r.echoed(node, reading, value)
	if o == nil || o.sampled {
		return nil
	}
	o.sampled = true
	return o.last.cause
}

// causeOfEvent recognises the event of a node's reflex that saw what a rule
// wrote, which carries the values that it saw. It needs r.mu.
func (r *Runner) causeOfEvent(node string, data map[string]any) *rule.Cause {
	for reading, value := range data {
		if o := r.echoed(node, reading, value); o != nil && !o.heard {
			o.heard = true
			return o.last.cause
		}
	}
	return nil
}
