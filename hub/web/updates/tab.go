package updates

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

const (
	// minPause is the least time between two updates.
	minPause = 200 * time.Millisecond
	// restFactor keeps a tab to about a tenth of a core, however large and busy the fleet.
	restFactor = 10
	stampEvery = time.Second
	// beatEvery is the most time between two looks at the fleet. Not all that happens
	// to it is announced: a stranger that stops knocking just lapses.
	beatEvery   = 5 * time.Second
	writeWithin = 30 * time.Second
)

// tab is one connection.
type tab struct {
	Options
	wake chan struct{}

	mu    sync.Mutex
	stale map[string]bool // has a key for each topic that is followed

	// Only the writer uses these.
	stamps map[string]int64
	known  roster
	looked time.Time
}

func newTab(opts Options) *tab {
	return &tab{Options: opts, wake: make(chan struct{}, 1), stale: map[string]bool{Fleet: true}}
}

func (t *tab) touch(topic string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, followed := t.stale[topic]; followed {
		t.stale[topic] = true
		t.nudge()
	}
}

func (t *tab) nudge() {
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

func (t *tab) follow(topics []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	next := map[string]bool{}
	for _, topic := range append(topics, Fleet) {
		stale, followed := t.stale[topic]
		next[topic] = stale || !followed
	}
	t.stale = next
	t.nudge()
}

// take returns the topics that are followed, each with whether it was stale.
func (t *tab) take() map[string]bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	taken := maps.Clone(t.stale)
	for topic := range t.stale {
		t.stale[topic] = false
	}
	return taken
}

// next returns the update that is due, if one is.
func (t *tab) next() (update Update, due bool) {
	topics, stamps := t.take(), map[string]int64{}
	if topics[Fleet] || time.Since(t.looked) >= beatEvery {
		update, due, t.looked = t.known.catchUp(t.Fleet), true, time.Now()
	}
	delete(topics, Fleet)
	for _, topic := range slices.Sorted(maps.Keys(topics)) {
		if stamps[topic] = t.Stamp(topic); topics[topic] || stamps[topic] != t.stamps[topic] {
			update.Stale, due = append(update.Stale, topic), true
		}
	}
	t.stamps, update.Halted = stamps, t.Fleet.Halted()
	return update, due
}

func (t *tab) read(ctx context.Context, conn *websocket.Conn) {
	for {
		var wish Wish
		if err := wsjson.Read(ctx, conn, &wish); err != nil {
			return
		} else if len(wish.Topics) > MaxTopics {
			_ = conn.Close(websocket.StatusPolicyViolation, fmt.Sprintf("at most %d topics may be followed", MaxTopics))
			return
		}
		t.follow(wish.Topics)
	}
}

func (t *tab) write(ctx context.Context, conn *websocket.Conn) {
	for ctx.Err() == nil {
		began := time.Now()
		update, due := t.next()
		pause := max(minPause, restFactor*time.Since(began))
		if due {
			sending, cancel := context.WithTimeout(ctx, writeWithin)
			err := wsjson.Write(sending, conn, update)
			if cancel(); err != nil {
				return
			}
			wait(ctx, pause, nil)
		}
		wait(ctx, stampEvery, t.wake)
	}
}

func wait(ctx context.Context, longest time.Duration, wake <-chan struct{}) {
	select {
	case <-time.After(longest):
	case <-wake:
	case <-ctx.Done():
	}
}
