package rules

import (
	"slices"
	"time"

	"tendril/nodeproto"
)

// The pauses between attempts at a level that an interlock or the hardware refused.
const (
	firstRetry = time.Second
	lastRetry  = time.Minute
)

// wish is a level that an output should have. It is state and not a queued
// command: only the present wishes are sent to a node that comes back.
// Runner.mu guards it.
type wish struct {
	*act
	rule string
	// held is true of a level in do, which lasts as long as its rule holds. One
	// in undo lasts until it has been set.
	held      bool
	withdrawn bool
	// again is true of a held level that its node may have had, and cut off since.
	again bool
	sent  time.Time // of the last attempt
	retry *time.Timer
	pause time.Duration
}

// wish adds a wish, which takes the place of an undo owed to the same output.
func (r *Runner) wish(id string, a *act, held bool) {
	r.withdraw(func(w *wish) bool { return !w.held && w.output == a.output })
	a.wish = &wish{act: a, rule: id, held: held}
	r.wishes = append(r.wishes, a.wish)
}

func (r *Runner) withdraw(match func(*wish) bool) {
	r.wishes = slices.DeleteFunc(r.wishes, func(w *wish) bool {
		if match(w) {
			w.withdrawn = true
			w.rest()
		}
		return w.withdrawn
	})
}

func (w *wish) rest() {
	if w.retry != nil {
		w.retry.Stop()
	}
}

// settle deals with the end of an attempt.
func (r *Runner) settle(w *wish, err error) {
	if w.rest(); w.withdrawn || r.life.Err() != nil && err != nil {
		return
	}
	w.again = w.again || w.held && (err == nil || nodeproto.AsError(err).Outcome != nodeproto.NotRun)
	if err == nil {
		if e := r.byID[w.rule]; e != nil && w.pause > 0 {
			e.mishap = ""
		}
		if w.pause = 0; !w.held {
			r.withdraw(func(other *wish) bool { return other == w })
			r.touch()
		}
		return
	}
	w.pause = min(max(2*w.pause, firstRetry), lastRetry)
	switch nodeproto.AsError(err).Code {
	case nodeproto.CodeOffline, nodeproto.CodeHalted, nodeproto.CodePending, nodeproto.CodeUnknownNode,
		nodeproto.CodeDenied, nodeproto.CodeBadArgs, nodeproto.CodeUnknownCommand, nodeproto.CodeUnknownDevice:
		// Only a change of the node can cure these, and renew hears of that.
	default:
		w.retry = time.AfterFunc(w.pause, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.grant(w)
		})
	}
}

// renew sends its wishes to a node that has connected or been resumed, since its
// outputs may have been made safe meanwhile.
func (r *Runner) renew(name string) {
	var theirs []*wish
	for _, w := range r.wishes {
		if w.Node == name {
			theirs = append(theirs, w)
		}
	}
	if len(theirs) == 0 {
		return
	}
	if node, _ := r.Fleet.Get(name); !node.Online || node.Halted {
		return
	}
	for _, w := range theirs {
		if w.held { // an undo keeps its ticket, and so yields to any later write
			r.tickets++
			w.ticket = r.tickets
		}
	}
	r.grant(theirs...)
}

// grant makes another attempt at some wishes, in order.
func (r *Runner) grant(wishes ...*wish) {
	if r.life.Err() != nil {
		return
	}
	r.busy.Go(func() {
		for _, w := range wishes {
			err := r.set(w.rule, w.act, time.Time{})
			r.mu.Lock()
			r.settle(w, err)
			r.mu.Unlock()
		}
	})
}
