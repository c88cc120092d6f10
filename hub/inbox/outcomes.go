package inbox

import (
	"time"

	"tendril/hub/turn"
)

type finished struct {
	Outcome turn.Outcome `json:"outcome"`
	Time    time.Time    `json:"time"`
}

func (in *Inbox) remember(outcome turn.Outcome) error {
	const longest = 64 << 10 // the transcript has all of a longer reply
	if len(outcome.Reply) > longest {
		outcome.Reply, outcome.Truncated = outcome.Reply[:longest], true
	}
	return in.outcomes.Put(outcome.ID, finished{Outcome: outcome, Time: time.Now().UTC()})
}

// keep is [Work.Keep]. An outcome that was told before it was stored could be
// overturned by a restart, which would take the turn up again.
func (in *Inbox) keep(t *Ticket, outcome turn.Outcome) error {
	return in.insist(outcome.ID, func() error { return in.remember(outcome) }, func(err error) {
		t.emit(turn.Event{Progress: "waiting until the hub can record how this turn ended: " + err.Error()})
	})
}

// retire moves a message from the queue to the outcomes. Until that succeeds its
// ticket stays, so its id is recognised throughout.
func (in *Inbox) retire(outcome turn.Outcome) {
	move := func() error {
		if err := in.remember(outcome); err != nil {
			return err
		}
		return in.queue.Delete(outcome.ID)
	}
	if in.insist(outcome.ID, move, func(error) {}) == nil {
		in.mu.Lock()
		defer in.mu.Unlock()
		delete(in.tickets, outcome.ID)
	}
}

// insist repeats a write until it succeeds or the hub stops. delayed hears of the first failure.
func (in *Inbox) insist(id string, write func() error, delayed func(error)) error {
	for first := true; ; first = false {
		err := write()
		if err == nil {
			return nil
		} else if first {
			in.log.Warn("cannot store a turn's outcome yet", "message", id, "error", err)
			delayed(err)
		}
		select {
		case <-time.After(retryEvery):
		case <-in.life.Done():
			return ErrShutdown
		}
	}
}

// Sweep forgets old outcomes.
func (in *Inbox) Sweep() error {
	_, err := in.outcomes.DeleteFunc(func(f finished) bool { return time.Since(f.Time) > remembered })
	return err
}
