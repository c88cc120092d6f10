// Package outgoing is the durable queue in front of every channel. A letter goes
// out at least once, in order per recipient, or ends up listed with the reason.
package outgoing

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"tendril/hub/channels"
	"tendril/internal/store"
	"tendril/internal/suggest"
	"tendril/nodeproto"
)

// Limits on delivery.
const (
	MaxWaiting = 10_000
	// MaxText is where a letter's text is cut, in bytes.
	MaxText      = 64 << 10
	expiresAfter = 24 * time.Hour
	remembered   = 7 * 24 * time.Hour
	sendWithin   = 30 * time.Second
	firstRetry   = time.Second
	lastRetry    = time.Minute
)

// State is how far a letter has got.
type State string

// All but the first are final.
const (
	Waiting   State = "waiting"
	Delivered State = "delivered"
	Expired   State = "expired"
	Rejected  State = "rejected"
)

// Delivery is a letter and its fate.
type Delivery struct {
	channels.Letter
	State State `json:"state"`
	// Error is from the last attempt.
	Error string `json:"error,omitempty"`
}

// Queue is safe for concurrent use.
type Queue struct {
	senders map[string]channels.Sender
	table   store.Table[Delivery]
	log     *slog.Logger
	life    context.Context
	stop    context.CancelFunc
	busy    sync.WaitGroup

	mu      sync.Mutex
	lanes   map[string][]channels.Letter // by recipient; the first of each is being sent
	waiting int
}

// Open returns a queue that is already sending what an earlier process left.
func Open(db *store.DB, senders map[string]channels.Sender, log *slog.Logger) (*Queue, error) {
	q := &Queue{senders: senders, table: store.NewTable[Delivery](db, "outgoing"), log: log, lanes: map[string][]channels.Letter{}}
	q.life, q.stop = context.WithCancel(context.Background())
	left, err := q.List()
	for _, delivery := range left {
		if delivery.State == Waiting {
			q.enqueue(delivery.Letter)
		}
	}
	return q, err
}

// Address splits "CHANNEL" or "CHANNEL:RECIPIENT", and checks that the channel exists.
func (q *Queue) Address(address string) (channel, to string, err error) {
	channel, to, _ = strings.Cut(address, ":")
	if q.senders[channel] == nil {
		err = nodeproto.Refuse(nodeproto.CodeNotFound, "no channel has the id %.80q%s", channel, suggest.Hint(channel, slices.Sorted(maps.Keys(q.senders))))
	}
	return channel, to, err
}

// Post queues a letter for address, unless one with its id was posted before.
// On a full disk the letter still goes out, but would not survive a crash.
func (q *Queue) Post(address string, letter channels.Letter) (err error) {
	if letter.Channel, letter.To, err = q.Address(address); err != nil {
		return err
	}
	letter.Time = time.Now().UTC()
	if len(letter.Text) > MaxText {
		letter.Text = strings.ToValidUTF8(letter.Text[:MaxText], "") + "…"
	}
	q.mu.Lock()
	full := q.waiting >= MaxWaiting
	q.mu.Unlock()
	if full {
		return nodeproto.Refuse(nodeproto.CodeBusy, "%d messages are already waiting to be delivered", MaxWaiting)
	}
	switch err := q.table.Swap(letter.ID, nil, Delivery{Letter: letter, State: Waiting}); {
	case errors.Is(err, store.ErrConflict):
		return nil
	case err != nil:
		q.log.Warn("sending a message that could not be stored", "id", letter.ID, "error", err)
	}
	q.enqueue(letter)
	return nil
}

func (q *Queue) enqueue(letter channels.Letter) {
	lane := letter.Channel + ":" + letter.To
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting++
	if q.lanes[lane] = append(q.lanes[lane], letter); len(q.lanes[lane]) == 1 && q.life.Err() == nil {
		q.busy.Go(func() { q.drain(lane, letter) })
	}
}

func (q *Queue) drain(lane string, letter channels.Letter) {
	for q.deliver(letter) {
		q.mu.Lock()
		q.waiting--
		rest := q.lanes[lane][1:]
		if q.lanes[lane] = rest; len(rest) == 0 {
			delete(q.lanes, lane)
		}
		q.mu.Unlock()
		if len(rest) == 0 {
			return
		}
		letter = rest[0]
	}
}

// deliver brings a letter to a final state, or returns false if the hub stops first.
func (q *Queue) deliver(letter channels.Letter) bool {
	delivery := Delivery{Letter: letter, State: Waiting}
	for pause := firstRetry; ; pause = min(2*pause, lastRetry) {
		before := delivery.Error
		q.attempt(&delivery)
		if delivery.State == Waiting && q.life.Err() != nil {
			return false
		}
		if delivery.State != Waiting || delivery.Error != before {
			if err := q.table.Put(letter.ID, delivery); err != nil || delivery.State != Delivered {
				q.log.Warn("trouble with a delivery", "id", letter.ID, "channel", letter.Channel, "state", delivery.State, "reason", delivery.Error, "store", err)
			}
		}
		if delivery.State != Waiting {
			return true
		}
		select {
		case <-time.After(pause):
		case <-q.life.Done():
			return false
		}
	}
}

func (q *Queue) attempt(delivery *Delivery) {
	sender := q.senders[delivery.Channel]
	switch {
	case time.Since(delivery.Time) > expiresAfter:
		delivery.State = Expired
		return
	case sender == nil:
		delivery.State, delivery.Error = Rejected, "the channel is no longer configured"
		return
	}
	ctx, cancel := context.WithTimeout(q.life, sendWithin)
	defer cancel()
	switch err := sender.Send(ctx, delivery.Letter); {
	case err == nil:
		delivery.State, delivery.Error = Delivered, ""
	case errors.Is(err, channels.ErrRejected):
		delivery.State, delivery.Error = Rejected, err.Error()
	default:
		delivery.Error = err.Error()
	}
}

// List returns the last week's letters that have not been delivered, oldest first.
func (q *Queue) List() ([]Delivery, error) {
	all := []Delivery{}
	err := q.table.Each("", func(_ string, d Delivery) {
		if d.State != Delivered {
			all = append(all, d)
		}
	})
	slices.SortStableFunc(all, func(a, b Delivery) int { return a.Time.Compare(b.Time) })
	return all, err
}

// Sweep forgets old letters.
func (q *Queue) Sweep() error {
	_, err := q.table.DeleteFunc(func(d Delivery) bool { return d.State != Waiting && time.Since(d.Time) > remembered })
	return err
}

// Close stops sending. What is left goes out after the next start.
func (q *Queue) Close() {
	q.mu.Lock()
	q.stop()
	q.mu.Unlock()
	q.busy.Wait()
}
