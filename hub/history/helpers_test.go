package history

import (
	"fmt"
	"iter"
	"testing"
	"time"

	"tendril/internal/store"
	"tendril/nodeproto"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB) *Store {
	t.Helper()
	db, err := store.Open(t.TempDir(), store.Large)
	check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return Open(db)
}

// readingsOf is a batch whose clock is the date itself.
func readingsOf(stream string, first int, samples ...Sample) nodeproto.Batch[nodeproto.Reading] {
	batch := nodeproto.Batch[nodeproto.Reading]{Run: nodeproto.Run{Stream: stream, First: uint64(first)}}
	for _, s := range samples {
		batch.Records = append(batch.Records, nodeproto.Reading{Name: s.Name, Clock: nodeproto.Clock(s.Time.UnixMilli()), Value: s.Value})
	}
	return batch
}

// ticks are the events numbered first to last of a stream, each with its number as data.
func ticks(stream string, first, last int) nodeproto.Batch[nodeproto.Event] {
	batch := nodeproto.Batch[nodeproto.Event]{Run: nodeproto.Run{Stream: stream, First: uint64(first), Zero: time.Now().UnixMilli()}}
	for n := first; n <= last; n++ {
		batch.Records = append(batch.Records, nodeproto.Event{Name: fmt.Sprint("tick.", n%2), Data: fmt.Appendf(nil, `{"n":%d}`, n)})
	}
	return batch
}

func collect[T any](t testing.TB, pages iter.Seq2[[]T, error]) (all []T) {
	t.Helper()
	for page, err := range pages {
		check(t, err)
		all = append(all, page...)
	}
	return all
}

func eventsOf(t testing.TB, s *Store, f Filter) []Event {
	t.Helper()
	pages, err := s.Events(t.Context(), f)
	check(t, err)
	return collect(t, pages)
}

func numbersOf(events []Event) (numbers []int) {
	for _, event := range events {
		var n int
		_, _ = fmt.Sscanf(string(event.Data), `{"n":%d}`, &n)
		numbers = append(numbers, n)
	}
	return numbers
}

func countTo(first, last int) (numbers []int) {
	for n := first; n <= last; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}
