package reflex

import (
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
// with it, and holds them too: a crash in between then neither repeats a crossing
// nor loses its event, and Key keeps the outbox from taking one twice.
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
	wake chan struct{}
	// Guarded by Runner.mu.
	events   []nodeproto.Event
	revision uint64
	// Used by the recording goroutine alone, once that has started.
	leftover state
	saved    state
	failing  bool
}

// queue hands events to the recording goroutine. It needs r.mu.
func (r *Runner) queue(events []storm.Event) {
	for _, event := range events {
		if len(r.journal.events) >= maxUnrecorded {
			r.Outbox.Lost(1)
			continue
		}
		data := map[string]any{}
		if maps.Copy(data, event.Data); event.Merged > 0 {
			data["count"], data["merged"] = event.Merged, true
		}
		raw, err := nodeproto.Marshal(data)
		if err != nil || len(raw) > nodeproto.MaxEventData {
			raw = []byte(`{"error":"the event's data was too large to keep"}`)
		}
		r.journal.events = append(r.journal.events, nodeproto.Event{Name: event.Name, Clock: bootclock.Now(), Data: raw})
	}
}

// noteState wakes the recording goroutine if it has work. It needs r.mu.
func (r *Runner) noteState() {
	if j := &r.journal; len(j.events) > 0 || j.revision != r.engine.Revision() {
		select {
		case j.wake <- struct{}{}:
		default:
		}
	}
}

func (r *Runner) restore() {
	var saved state
	err := statefile.Read(filepath.Join(r.Dir, stateFile), stateFormat, &saved)
	if err == nil && saved.Rules.Version != 0 {
		err = r.engine.Restore(saved.Rules)
	}
	if err != nil {
		r.Log.Warn("the reflexes start afresh, without their saved state", "error", err)
	}
	// A latch lasts until its reflex clears, which one that is not active never will.
	maps.DeleteFunc(saved.Latches, func(_, id string) bool { return saved.Rules.Rules[id].Fired == "" })
	r.Devices.Outputs.Latch(saved.Latches)
	if saved.Boot != bootclock.ID() {
		for i := range saved.Events {
			saved.Events[i].Clock = 0 // all that is known is that they came before this boot
		}
	}
	r.journal.leftover, r.journal.saved = saved, saved
}

// record saves state and events until the runner closes.
func (r *Runner) record() {
	if left := r.journal.leftover; len(left.Events) > 0 {
		r.handOver(left.Key, left.Events)
	}
	key := outbox.Key{Name: "reflex " + rand.Text()[:16]}
	for closing := false; !closing; {
		var retry <-chan time.Time
		if r.journal.failing {
			retry = time.After(resaveAfter)
		}
		select {
		case <-r.journal.wake:
		case <-retry:
		case <-r.life.Done():
			closing = true
		}
		r.flush(&key, closing)
	}
}

func (r *Runner) flush(key *outbox.Key, closing bool) {
	j := &r.journal
	r.mu.Lock()
	mono := bootclock.Since()
	now := state{Latches: r.Devices.Outputs.Latches(), Events: j.events, Boot: bootclock.ID()}
	changed := closing || j.failing || j.revision != r.engine.Revision() || !maps.Equal(now.Latches, j.saved.Latches)
	if changed {
		now.Rules = r.engine.State(rule.Moment{Mono: mono, Wall: r.Clock.Date(mono)})
	}
	j.events, j.revision = nil, r.engine.Revision()
	r.mu.Unlock()

	key.Last += uint64(len(now.Events))
	if now.Key = *key; changed {
		r.save(now)
	}
	if stored := r.handOver(*key, now.Events); !stored && changed {
		// They go out from memory, which the key will not remember.
		now.Events = nil
		r.save(now)
	}
}

func (r *Runner) save(now state) {
	j := &r.journal
	err := statefile.Write(filepath.Join(r.Dir, stateFile), stateFormat, now)
	if err != nil && !j.failing {
		r.Log.Warn("cannot save the reflexes' state; they go on working", "error", err)
	}
	j.saved, j.failing = now, err != nil
}

// handOver gives the outbox events in pieces that it can take, and reports
// whether all reached its disk.
func (r *Runner) handOver(key outbox.Key, events []nodeproto.Event) (stored bool) {
	stored = true
	for len(events) > 0 {
		piece := outbox.Piece(events)
		events = events[len(piece):]
		stored = r.Outbox.Report(outbox.Key{Name: key.Name, Last: key.Last - uint64(len(events))}, piece) && stored
	}
	return stored
}
