// Package inbox is the durable queue in front of the agents. A message is on disk
// before it is accepted; each session takes its messages one at a time, in order;
// and what a crash interrupts is resumed.
package inbox

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"tendril/hub/turn"
	"tendril/internal/store"
	"tendril/nodeproto"
)

// Limits on the queue.
const (
	MaxPerSession = 128
	MaxWaiting    = 4096
	// maxResumes stops a message that crashes the hub from doing so for ever.
	maxResumes = 3
	// staleAfter is the age past which a message is failed, not resumed: "turn
	// the heater on" should not come true next week.
	staleAfter = time.Hour
	// remembered is how long an outcome can be asked for, and an id recognised.
	remembered = 24 * time.Hour
	// retryEvery is how often an outcome is offered to a store that has refused it.
	retryEvery = 2 * time.Second
)

// ErrShutdown is the cause with which turns are cancelled when the hub stops.
// They get no outcome, and resume at the next start.
var ErrShutdown = nodeproto.Lose(nodeproto.CodeUnavailable, "the hub is stopping; the message will be taken up again when it starts")

// Work is one message for the [Worker].
type Work struct {
	turn.Message
	Resumed bool
	Emit    func(turn.Event)
	// Waiting returns the messages right behind this one that could share its turn.
	// Those that do keep their places, and come to the worker next for their outcomes.
	Waiting func() []turn.Message
	// Keep records an outcome that the worker cannot, and waits for as long as the disk is
	// full. It fails only with [ErrShutdown]. Kept is such an outcome from before a restart.
	Keep func(turn.Outcome) error
	Kept *turn.Outcome
}

// Worker handles a message and durably records its outcome. Given the same
// message again it must return that outcome and do nothing more. Its context may
// have ended already, and the cause says why. It fails only with [ErrShutdown].
type Worker func(ctx context.Context, work Work) (turn.Outcome, error)

// Inbox is safe for concurrent use.
type Inbox struct {
	worker   Worker
	log      *slog.Logger
	queue    store.Table[record]
	outcomes store.Table[finished]
	life     context.Context
	shutDown context.CancelCauseFunc
	busy     sync.WaitGroup

	mu      sync.Mutex
	tickets map[string]*Ticket         // until their outcome is stored
	lanes   map[turn.Session][]*Ticket // the first of each is running
	lastSeq uint64
}

type record struct {
	Message  turn.Message `json:"message"`
	Seq      uint64       `json:"seq"`
	Accepted time.Time    `json:"accepted"`
	Resumes  int          `json:"resumes,omitempty"`
	Void     bool         `json:"void,omitempty"`
}

// New returns an inbox. Call [Inbox.Resume] before anything else.
func New(db *store.DB, worker Worker, log *slog.Logger) *Inbox {
	in := &Inbox{
		worker: worker, log: log, queue: store.NewTable[record](db, "inbox"), outcomes: store.NewTable[finished](db, "outcomes"),
		tickets: map[string]*Ticket{}, lanes: map[turn.Session][]*Ticket{},
	}
	in.life, in.shutDown = context.WithCancelCause(context.Background())
	return in
}

// Resume takes up the messages that an earlier process left, in their old order.
func (in *Inbox) Resume() error {
	var left []record
	if err := in.queue.Each("", func(_ string, r record) { left = append(left, r) }); err != nil {
		return err
	}
	slices.SortFunc(left, func(a, b record) int { return cmp.Compare(a.Seq, b.Seq) })
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, r := range left {
		in.lastSeq = r.Seq
		t := in.enqueue(r)
		t.resumed = true
		in.interrupt(t)
		defer t.settle(nil) // none starts before all are in line
	}
	return nil
}

// Submit accepts a message, and returns once it is on disk. If its id is already
// known, the ticket is the earlier message's.
func (in *Inbox) Submit(message turn.Message) (*Ticket, error) {
	in.mu.Lock()
	t, err := in.find(message.ID)
	if t != nil || err != nil {
		in.mu.Unlock()
		return t.accepted(err)
	}
	switch {
	case in.life.Err() != nil:
		err = nodeproto.Refuse(nodeproto.CodeUnavailable, "the hub is stopping")
	case len(in.lanes[message.Session]) >= MaxPerSession:
		err = nodeproto.Refuse(nodeproto.CodeBusy, "%d messages are already waiting in this session; /stop drops them", MaxPerSession)
	case len(in.tickets) >= MaxWaiting:
		err = nodeproto.Refuse(nodeproto.CodeBusy, "%d messages are already waiting on this hub", MaxWaiting)
	default:
		// It takes its place in line before the sync, so a stop cannot miss it.
		in.lastSeq++
		t = in.enqueue(record{Message: message, Seq: in.lastSeq, Accepted: time.Now().UTC()})
	}
	in.mu.Unlock()
	if err != nil {
		return nil, err
	}
	if err = in.queue.Put(message.ID, t.record); err == nil && message.Queue == turn.Interrupt {
		in.mu.Lock()
		in.interrupt(t)
		in.mu.Unlock()
	}
	t.settle(err)
	return t.accepted(nil)
}

// Find returns the ticket of a message that was accepted within the last day.
func (in *Inbox) Find(id string) (*Ticket, error) {
	in.mu.Lock()
	t, err := in.find(id)
	in.mu.Unlock()
	if t == nil && err == nil {
		err = nodeproto.Refuse(nodeproto.CodeNotFound, "no message has the id %.80q", id)
	}
	return t.accepted(err)
}

func (in *Inbox) find(id string) (*Ticket, error) {
	if t := in.tickets[id]; t != nil {
		return t, nil
	}
	done, found, err := in.outcomes.Get(id)
	if !found || err != nil {
		return nil, err
	}
	return Finished(done.Outcome), nil
}

// enqueue needs in.mu.
func (in *Inbox) enqueue(r record) *Ticket {
	t := newTicket(r)
	t.ctx, t.cancel = context.WithCancelCause(in.life)
	session := r.Message.Session
	in.tickets[r.Message.ID] = t
	if in.lanes[session] = append(in.lanes[session], t); len(in.lanes[session]) == 1 {
		in.busy.Go(func() { in.drain(session, t) })
	}
	return t
}

// drain works through a session's messages until there are none.
func (in *Inbox) drain(session turn.Session, t *Ticket) {
	for t != nil {
		outcome, err := in.work(t)
		finished := t

		in.mu.Lock()
		if rest := in.lanes[session][1:]; len(rest) > 0 {
			in.lanes[session], t = rest, rest[0]
		} else {
			delete(in.lanes, session)
			t = nil
		}
		if err != nil {
			delete(in.tickets, finished.record.Message.ID)
		}
		in.mu.Unlock()

		finished.finish(outcome, err)
		if err == nil {
			// The worker's record is the durable one, so nobody waits for this.
			in.busy.Go(func() { in.retire(outcome) })
		}
	}
}

func (in *Inbox) work(t *Ticket) (turn.Outcome, error) {
	defer t.cancel(nil)
	if _, err := t.accepted(nil); err != nil {
		return turn.Outcome{}, err
	}
	work := Work{
		Message: t.record.Message, Resumed: t.resumed, Emit: t.emit,
		Waiting: func() []turn.Message { return in.behind(t) },
		Keep:    func(outcome turn.Outcome) error { return in.keep(t, outcome) },
	}
	if t.resumed && in.life.Err() == nil {
		again := t.record
		again.Resumes++
		done, ended, err := in.outcomes.Get(work.ID)
		switch age := time.Since(again.Accepted); {
		case err != nil:
			t.cancel(err)
		case ended:
			work.Kept = &done.Outcome
		case again.Void:
			t.cancel(nodeproto.Lose(nodeproto.CodeCancelled, "the hub was restored from a backup taken during this turn, so it was not taken up again"))
		case again.Resumes > maxResumes:
			t.cancel(nodeproto.Fail(nodeproto.CodeFailed, "the hub stopped %d times during this turn, so it was given up", again.Resumes))
		case age > staleAfter:
			t.cancel(nodeproto.Fail(nodeproto.CodeExpired, "the message was %v old when the hub came back, so it was not acted on", age.Round(time.Minute)))
		default:
			if err := in.queue.Put(again.Message.ID, again); err != nil {
				t.cancel(err)
			}
		}
	}
	return in.worker(t.ctx, work)
}

// Stop cancels what is running and waiting in the sessions that match, and
// returns those tickets. It waits for nothing.
func (in *Inbox) Stop(match func(turn.Session) bool, cause error) (stopped []*Ticket) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for session, lane := range in.lanes {
		if match(session) {
			stopped = append(stopped, lane...)
		}
	}
	// Last first, so that no waiting message starts as the one before it ends.
	for _, t := range slices.Backward(stopped) {
		t.cancel(cause)
	}
	return stopped
}

// Load counts the messages that are running or waiting in the sessions that match.
func (in *Inbox) Load(match func(turn.Session) bool) (count int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for session, lane := range in.lanes {
		if match(session) {
			count += len(lane)
		}
	}
	return count
}

// AwaitIdle returns once a session has no message running or waiting.
func (in *Inbox) AwaitIdle(ctx context.Context, session turn.Session) error {
	for {
		in.mu.Lock()
		lane := in.lanes[session]
		in.mu.Unlock()
		if len(lane) == 0 {
			return nil
		} else if _, err := lane[len(lane)-1].Watch(ctx, nil); err != nil {
			return err
		}
	}
}

// Close interrupts all turns and waits for them.
func (in *Inbox) Close() {
	in.mu.Lock()
	in.shutDown(ErrShutdown)
	in.mu.Unlock()
	in.busy.Wait()
}

// Interrupted reports whether ctx ended because the hub is stopping.
func Interrupted(ctx context.Context) bool { return errors.Is(context.Cause(ctx), ErrShutdown) }
