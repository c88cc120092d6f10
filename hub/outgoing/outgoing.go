// Package outgoing is the durable queue in front of every channel. A letter goes
// out at least once, in order per recipient, or ends up listed with the reason.
package outgoing

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"tendril/hub/channels"
	"tendril/internal/clip"
	"tendril/internal/store"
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
	// longestWait is the most that a platform's own wish for a pause is granted.
	longestWait = time.Hour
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
	// Sent counts the parts that a chat platform has taken already.
	Sent int `json:"sent,omitempty"`
}

// Queue is safe for concurrent use.
type Queue struct {
	Directory
	table store.Table[Delivery]
	log   *slog.Logger
	life  context.Context
	stop  context.CancelFunc
	busy  sync.WaitGroup

	mu       sync.Mutex
	lanes    map[string][]Delivery // by recipient; the first of each is being sent
	waiting  map[string]int        // by channel
	latest   time.Time             // of the last letter
	unstored []string              // the latest ids that the disk would not take
}

// Open returns a queue that is already sending what an earlier process left.
func Open(db *store.DB, directory Directory, log *slog.Logger) (*Queue, error) {
	q := &Queue{Directory: directory, table: store.NewTable[Delivery](db, "outgoing"), log: log, lanes: map[string][]Delivery{}, waiting: map[string]int{}}
	q.life, q.stop = context.WithCancel(context.Background())
	left, err := q.List()
	if err != nil {
		return nil, err
	}
	for _, delivery := range left {
		if delivery.State == Waiting {
			q.enqueue(Delivery{Letter: delivery.Letter, State: Waiting, Sent: delivery.Sent})
		}
	}
	return q, nil
}

// seal makes a letter ready for address.
func (q *Queue) seal(address string, letter *channels.Letter) (err error) {
	letter.Channel, letter.To, err = q.Address(address)
	letter.Text = clip.To(letter.Text, MaxText)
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
	return q.send(ctx, &Delivery{Letter: letter}, func(int) {})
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
	q.enqueue(Delivery{Letter: letter, State: Waiting})
	return nil
}

// Posted reports whether a letter with this id has been stored in the last week.
func (q *Queue) Posted(id string) bool {
	_, found, _ := q.table.Get(id)
	return found
}

// Waiting counts the letters that wait for a channel, or for one "CHANNEL:RECIPIENT".
func (q *Queue) Waiting(address string) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.waiting[address] + len(q.lanes[address])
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
