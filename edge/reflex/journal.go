package reflex

import (
	"cmp"
	"crypto/rand"
	"maps"
	"path/filepath"
	"time"

	"tendril/edge/outbox"
	"tendril/internal/bootclock"
	"tendril/internal/rule"
	"tendril/internal/statefile"
	"tendril/internal/storm"
	"tendril/nodeproto"
)

const (
	stateFile   = "reflex-state.json"
	stateFormat = 1
	// maxUnrecorded is how many events may wait for the outbox.
	maxUnrecorded = 4096
	// resaveAfter is the pause before a state that could not be saved is tried again.
	resaveAfter = time.Second
)

// state is what a restart must not forget. It is saved before the events that go
// with it, and holds them until the outbox does: a crash in between then neither
// repeats a crossing nor loses its event, and Key keeps the outbox from taking one twice.
type state struct {
	Rules   rule.State        `json:"rules"`
	Latches map[string]string `json:"latches,omitempty"`
	Events  []nodeproto.Event `json:"events,omitempty"`
	Key     outbox.Key        `json:"key,omitzero"`
	// Boot is the one whose clock the events were timed by.
	Boot string `json:"boot,omitempty"`
}

// journal is what waits to be recorded.
type journal struct {
	wake, closing, closed chan struct{}
	// Guarded by Runner.mu.
	events   []happening
	revision uint64
	// Used by the recording goroutine alone, while that runs.
	saved  state
	behind bool // the last save failed
}

func (j *journal) signal() {
	select {
	case j.wake <- struct{}{}:
	default:
	}
}

// happening is an event that has not been encoded yet, which can wait for the outputs.
type happening struct {
	storm.Event
	clock nodeproto.Clock
}

// queue hands events to the recording goroutine. It needs r.mu.
func (r *Runner) queue(events []storm.Event) {
	for _, event := range events {
		if len(r.journal.events) < maxUnrecorded {
			r.journal.events = append(r.journal.events, happening{event, bootclock.Now()})
		} else {
			r.Outbox.Lost(1)
		}
	}
}

func (r *Runner) encode(happenings []happening) (events []nodeproto.Event) {
	for _, h := range happenings {
		raw, err := nodeproto.Marshal(h.Recorded())
		if err != nil || len(raw) > nodeproto.MaxEventData {
			raw = []byte(`{"error":"the event's data was too large to keep"}`)
		}
		if event := (nodeproto.Event{Name: h.Name, Clock: h.clock, Data: raw}); event.Validate() == nil {
			events = append(events, event)
		} else {
			r.Outbox.Lost(1)
		}
	}
	return events
}

func (r *Runner) restore(previous *Runner) {
	j := &r.journal
	var err error
	if previous != nil {
		j.saved, j.behind = previous.journal.saved, previous.journal.behind // a full disk may not have it
	} else {
		err = statefile.Read(filepath.Join(r.Dir, stateFile), stateFormat, &j.saved)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err = cmp.Or(err, r.engine.Restore(j.saved.Rules)); err != nil {
		r.Log.Warn("the reflexes start afresh, without their saved state", "error", err)
	}
	r.Devices.Outputs.Latch(j.saved.Latches)
}

// record saves state and events until the runner closes.
func (r *Runner) record() {
	j := &r.journal
	defer close(j.closed)
	boot := bootclock.ID()
	if left := j.saved; len(left.Events) > 0 {
		if left.Boot != boot {
			for i := range left.Events {
				left.Events[i].Clock = 0 // all that is known is that they came before this boot
			}
		}
		r.handOver(left)
	}
	key := outbox.Key{Name: "reflex " + rand.Text()[:16]}
	for closing := false; !closing; {
		var retry <-chan time.Time
		if j.behind {
			retry = time.After(resaveAfter)
		}
		select {
		case <-j.wake:
		case <-retry:
		case <-j.closing:
			closing = true
		}

		r.mu.Lock()
		happenings := j.events
		now := state{Latches: r.Devices.Outputs.Latches(), Boot: boot}
		changed := closing || j.behind || j.revision != r.engine.Revision() || !maps.Equal(now.Latches, j.saved.Latches)
		if changed {
			now.Rules = r.engine.State(r.now())
		}
		j.events, j.revision = nil, r.engine.Revision()
		r.mu.Unlock()

		now.Events = r.encode(happenings)
		key.Last += uint64(len(now.Events))
		if now.Key = key; changed {
			r.save(now)
		}
		r.handOver(now)
	}
}

// handOver gives the outbox now's events, and takes them out of the file. Left
// there, they would go out again after a start at which the outbox cannot be asked.
func (r *Runner) handOver(now state) {
	for events := now.Events; len(events) > 0; {
		piece := outbox.Piece(events)
		events = events[len(piece):]
		r.Outbox.Report(outbox.Key{Name: now.Key.Name, Last: now.Key.Last - uint64(len(events))}, piece)
	}
	if saved := r.journal.saved; len(saved.Events) > 0 {
		r.save(state{Rules: saved.Rules, Latches: saved.Latches})
	}
}

func (r *Runner) save(now state) {
	j := &r.journal
	err := statefile.Write(filepath.Join(r.Dir, stateFile), stateFormat, now)
	if err != nil && !j.behind {
		r.Log.Warn("cannot save the reflexes' state; they go on working", "error", err)
	}
	j.saved, j.behind = now, err != nil
}
