// Package outgoing is the durable queue in front of every channel. A letter goes
// out at least once, in order per recipient, or ends up listed with the reason.
package outgoing

import (
	"context"
	"errors"
	"fmt"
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
	// MaxWaiting is for each channel, so that a dead one cannot shut out the others.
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
	// Error is from the first attempt while the letter waits, and then from the last.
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

	mu       sync.Mutex
	lanes    map[string][]channels.Letter // by recipient; the first of each is being sent
	waiting  map[string]int               // by channel
	latest   time.Time                    // of the last letter
	unstored []string                     // the latest ids that the disk would not take
}

// Open returns a queue that is already sending what an earlier process left.
func Open(db *store.DB, senders map[string]channels.Sender, log *slog.Logger) (*Queue, error) {
	q := &Queue{senders: senders, table: store.NewTable[Delivery](db, "outgoing"), log: log, lanes: map[string][]channels.Letter{}, waiting: map[string]int{}}
	q.life, q.stop = context.WithCancel(context.Background())
	left, err := q.List()
	if err != nil {
		return nil, err
	}
	for _, delivery := range left {
		if delivery.State == Waiting {
			q.enqueue(delivery.Letter)
		}
	}
	return q, nil
}

// Address splits "CHANNEL" or "CHANNEL:RECIPIENT", and checks both parts.
func (q *Queue) Address(address string) (channel, to string, err error) {
	channel, to, _ = strings.Cut(address, ":")
	switch sender := q.senders[channel].(type) {
	case nil:
		err = nodeproto.Refuse(nodeproto.CodeNotFound, "no channel has the id %.80q%s", channel, suggest.Hint(channel, slices.Sorted(maps.Keys(q.senders))))
	case channels.Addresser:
		if problem := sender.CheckRecipient(to); problem != nil {
			err = nodeproto.Refuse(nodeproto.CodeBadArgs, "the channel %s: %v", channel, problem)
		}
	}
	return channel, to, err
}

// seal makes a letter ready for address.
func (q *Queue) seal(address string, letter *channels.Letter) (err error) {
	letter.Channel, letter.To, err = q.Address(address)
	letter.Text = channels.Cut(letter.Text, MaxText)
	q.mu.Lock()
	defer q.mu.Unlock()
	// Recovery orders letters by their times, so no two may share one.
	if letter.Time = time.Now().UTC(); !letter.Time.After(q.latest) && q.latest.Sub(letter.Time) < time.Minute {
		letter.Time = q.latest.Add(time.Nanosecond)
	}
	q.latest = letter.Time
	return err
}

// Try sends a letter once, past the queue, and says how that went.
func (q *Queue) Try(ctx context.Context, address string, letter channels.Letter) error {
	if err := q.seal(address, &letter); err != nil {
		return err
	}
	return q.send(ctx, letter)
}

// Post queues a letter for address, unless one with its id was posted before.
// On a full disk the letter still goes out, but would not survive a crash.
func (q *Queue) Post(address string, letter channels.Letter) error {
	if err := q.seal(address, &letter); err != nil {
		return err
	}
	// Reading first recognises a repeat even when nothing can be written.
	_, repeat, _ := q.table.Get(letter.ID)
	q.mu.Lock()
	repeat = repeat || slices.Contains(q.unstored, letter.ID)
	full := q.waiting[letter.Channel] >= MaxWaiting
	q.mu.Unlock()
	if repeat {
		return nil
	} else if full {
		return nodeproto.Refuse(nodeproto.CodeBusy, "%d messages are already waiting for the channel %s", MaxWaiting, letter.Channel)
	}
	switch err := q.table.Swap(letter.ID, nil, Delivery{Letter: letter, State: Waiting}); {
	case errors.Is(err, store.ErrConflict):
		return nil
	case err != nil:
		q.log.Warn("sending a message that could not be stored", "id", letter.ID, "error", err)
		q.mu.Lock()
		q.unstored = append(q.unstored[max(len(q.unstored)-MaxWaiting, 0):], letter.ID)
		q.mu.Unlock()
	}
	q.enqueue(letter)
	return nil
}

func (q *Queue) enqueue(letter channels.Letter) {
	lane := letter.Channel + ":" + letter.To
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting[letter.Channel]++
	if q.lanes[lane] = append(q.lanes[lane], letter); len(q.lanes[lane]) == 1 && q.life.Err() == nil {
		q.busy.Go(func() { q.drain(lane, letter) })
	}
}

func (q *Queue) drain(lane string, letter channels.Letter) {
	for q.deliver(letter) {
		q.mu.Lock()
		q.waiting[letter.Channel]--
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
		tried := delivery.Error != ""
		q.attempt(&delivery)
		if delivery.State == Waiting && q.life.Err() != nil {
			return false
		}
		// An error's text can differ each time, so only the first and the last are kept.
		if delivery.State != Waiting || !tried {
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
	if time.Since(delivery.Time) > expiresAfter {
		delivery.State = Expired
		return
	}
	switch err := q.send(q.life, delivery.Letter); {
	case err == nil:
		// Only the id has to be remembered.
		*delivery = Delivery{Letter: channels.Letter{ID: delivery.ID, Time: delivery.Time}, State: Delivered}
	case errors.Is(err, channels.ErrRejected):
		delivery.State, delivery.Error = Rejected, err.Error()
	default:
		delivery.Error = err.Error()
	}
}

func (q *Queue) send(ctx context.Context, letter channels.Letter) error {
	sender := q.senders[letter.Channel]
	if sender == nil {
		return fmt.Errorf("%w: the channel is no longer configured", channels.ErrRejected)
	}
	ctx, cancel := context.WithTimeout(ctx, sendWithin)
	defer cancel()
	return sender.Send(ctx, letter)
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
