package outbox

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"tendril/edge/clock"
	"tendril/nodeproto"
)

// world is an outbox, and a hub that keeps each record of a stream once.
type world struct {
	*testing.T
	*Outbox
	dir  string
	made struct{ events, readings int }

	mu               sync.Mutex
	cursors          map[string]uint64
	events, readings []int
	lost             loss
}

func inWorld(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, dir: filepath.Join(t.TempDir(), "outbox"), cursors: map[string]uint64{}}
		w.start()
		defer func() { w.crash() }()
		test(w)
	})
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) start() {
	dates, err := clock.Open(w.dir+".clock", func() (time.Time, bool) { return time.Now(), true })
	w.must(err)
	w.Outbox = New(w.dir, MinLimit, dates, slog.New(slog.DiscardHandler))
}

// crash drops all that is in memory.
func (w *world) crash() {
	if w.db != nil {
		w.must(w.db.Close())
	}
}

func (w *world) settle() {
	w.io.Lock()
	defer w.io.Unlock()
	w.must(w.tend(0))
}

// next returns the events that follow those made so far.
func (w *world) next(count int) (events []nodeproto.Event) {
	for i := range count {
		events = append(events, nodeproto.Event{Name: "e", Data: fmt.Appendf(nil, `{"n":%d,"pad":%q}`, w.made.events+i, strings.Repeat(".", 900))})
	}
	return events
}

func (w *world) emit(count int) error {
	err := w.Accept(Key{}, w.next(count))
	if err == nil {
		w.made.events += count
	}
	return err
}

func (w *world) sample(count int) {
	for range count {
		w.Record(nodeproto.Reading{Name: "t." + strings.Repeat("v", 150), Value: float64(w.made.readings)})
		w.made.readings++
	}
}

// connect runs a sender until it is idle. The hub falls silent after so many
// batches, and stores the last of them without saying so.
func (w *world) connect(batches int) {
	ctx, hangUp := context.WithCancel(w.Context())
	var sender *Sender
	sender = w.Sender(func(kind nodeproto.Kind, message any) error {
		w.mu.Lock()
		defer w.mu.Unlock()
		b := message.(batch)
		if batches--; batches >= 0 {
			w.keep(kind, b)
		}
		if batches > 0 {
			return sender.Acknowledge(nodeproto.Ack{Stream: b.Stream, Last: b.Last()})
		}
		return nil
	})
	var running sync.WaitGroup
	running.Go(func() { sender.Run(ctx) })
	time.Sleep(2 * time.Second)
	hangUp()
	running.Wait()
}

func (w *world) keep(kind nodeproto.Kind, b batch) {
	for _, raw := range b.After(w.cursors[b.Stream]).Records {
		var record struct {
			Name  string
			Value int
			Data  struct {
				N int
				loss
			}
		}
		switch err := json.Unmarshal(raw, &record); {
		case err != nil:
			w.Error(err)
		case kind == nodeproto.KindReadings:
			w.readings = append(w.readings, record.Value)
		case record.Name == GapEvent:
			w.lost.Readings, w.lost.Events = w.lost.Readings+record.Data.Readings, w.lost.Events+record.Data.Events
		default:
			w.events = append(w.events, record.Data.N)
		}
	}
	w.cursors[b.Stream] = max(w.cursors[b.Stream], b.Last())
}

const all = 1 << 30

// check empties the outbox, and holds what the hub has against what was made.
func (w *world) check() {
	w.Helper()
	w.connect(all)
	for i, n := range w.events {
		if n != i {
			w.Fatalf("event %d arrived in place of %d", n, i)
		}
	}
	if len(w.events) != w.made.events {
		w.Errorf("%d of %d events arrived", len(w.events), w.made.events)
	}
	if !slices.IsSorted(w.readings) || len(slices.Compact(slices.Clone(w.readings))) != len(w.readings) {
		w.Error("readings arrived twice or out of order")
	}
	if len(w.readings)+w.lost.Readings < w.made.readings {
		w.Errorf("of %d readings, %d arrived and only %d were reported lost", w.made.readings, len(w.readings), w.lost.Readings)
	}
}

func TestOnceAndInOrderWhateverHappens(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			inWorld(t, func(w *world) {
				random := rand.New(rand.NewPCG(seed, 0))
				for range 40 {
					switch random.IntN(6) {
					case 0, 1:
						if err := w.emit(1 + random.IntN(90)); !nodeproto.Is(err, nodeproto.CodeBusy) {
							w.must(err)
						}
					case 2:
						w.sample(random.IntN(600))
					case 3:
						w.settle()
					case 4:
						w.connect(random.IntN(8))
					case 5:
						w.settle()
						w.crash()
						w.start()
					}
				}
				w.check()
			})
		})
	}
}

func TestAtTheCapOldReadingsGoAndACrashDoesNotHideIt(t *testing.T) {
	inWorld(t, func(w *world) {
		w.must(w.emit(10))
		w.sample(3000)
		w.settle()
		w.crash()
		w.start()
		w.check()
		if w.lost.Readings == 0 || w.readings[0] != w.lost.Readings || len(w.readings) != 3000-w.lost.Readings {
			w.Errorf("%d readings arrived, from number %d, and %d were reported lost", len(w.readings), w.readings[0], w.lost.Readings)
		}
	})
}

func TestAtTheCapEventsAreRefusedOrCounted(t *testing.T) {
	inWorld(t, func(w *world) {
		for w.emit(10) == nil {
			if w.made.events > 300 {
				w.Fatal("there is no cap")
			}
		}
		accepted := w.made.events
		for range 30 {
			w.Report(Key{}, w.next(50))
			w.made.events += 50
		}
		w.must(w.Close())
		w.start()
		w.connect(all)
		if own := len(w.events) - accepted; own < 1000 || w.lost.Events == 0 || own+w.lost.Events != 1500 {
			w.Errorf("of the node's own 1500 events, %d arrived and %d were reported lost", own, w.lost.Events)
		}
		w.must(w.emit(10))
	})
}

func TestAKeyStoresNothingTwice(t *testing.T) {
	inWorld(t, func(w *world) {
		events := w.next(5)
		w.must(w.Accept(Key{"k", 3}, events[:3]))
		w.connect(all)
		w.must(w.Close())
		w.start()
		if unseen := w.Unseen(Key{"k", 5}, events); len(unseen) != 2 {
			w.Errorf("%d events are unseen, want 2", len(unseen))
		}
		w.must(w.Accept(Key{"k", 2}, events[:2]))
		w.must(w.Accept(Key{"k", 5}, events))
		w.made.events = 5
		w.check()
	})
}

func TestWithNoDiskOwnRecordsGoFromMemory(t *testing.T) {
	inWorld(t, func(w *world) {
		w.must(os.WriteFile(w.dir, nil, 0o600))
		if w.emit(1) == nil {
			w.Fatal("an event was accepted with no disk")
		}
		w.Report(Key{}, w.next(3))
		w.made.events += 3
		w.sample(30_000)
		if held, _ := w.Outbox.readings.load(); held > maxMemory {
			w.Errorf("%d bytes are in memory", held)
		}
		w.check()

		w.Report(Key{}, w.next(3))
		w.made.events += 3
		w.must(os.Remove(w.dir))
		w.must(w.emit(1))
		w.crash()
		w.start()
		w.check()
	})
}
