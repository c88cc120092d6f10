package storm

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestBurstBecomesOneSummary(t *testing.T) {
	f := New(Limits{Burst: 3, Window: time.Second})
	offer := func(name string, count int, now time.Duration) (passed int) {
		for i := range count {
			send, _ := f.Offer(Event{Name: name, Data: map[string]any{"n": i}}, now)
			passed += len(send)
		}
		return passed
	}
	if got := offer("inbox.created", 120, 0); got != 3 {
		t.Errorf("%d of a burst passed, want 3", got)
	}
	if offer("door.opened", 1, 0) != 1 {
		t.Error("a burst held up an event of another name")
	}
	next, _ := f.Next()
	want := []Event{{Name: "inbox.created", Data: map[string]any{"n": 119}, Merged: 117}}
	if got := f.Tick(next); next != time.Second || !reflect.DeepEqual(got, want) {
		t.Errorf("Tick(%v) = %v, want %v", next, got, want)
	}
	if offer("inbox.created", 5, time.Second) != 0 || f.Tick(2 * time.Second)[0].Merged != 5 {
		t.Error("a storm that goes on should give only summaries")
	}
	if got := f.Tick(3 * time.Second); got != nil {
		t.Errorf("a quiet window gave %v", got)
	}
	if _, waiting := f.Next(); waiting || offer("inbox.created", 1, 3*time.Second) != 1 {
		t.Error("the filter is not at rest after a quiet window")
	}
}

func TestRepeats(t *testing.T) {
	f := New(Limits{IDs: 2})
	for i, c := range []struct {
		name, id string
		minute   int
		repeat   bool
	}{
		{"cam", "a", 0, false},
		{"cam", "a", 9, true},
		{"cam", "a", 18, true},  // it keeps updating
		{"cam", "a", 28, false}, // its end never came
		{"cam", "", 28, false},
		{"cam", "", 28, false},
		{"door", "a", 28, false},
		{"door", "b", 28, false},
		{"door", "a", 28, true},
		{"cam", "a", 28, false}, // pushed out by newer ids
	} {
		if send, repeat := f.Offer(Event{Name: c.name, ID: c.id}, time.Duration(c.minute)*time.Minute); repeat != c.repeat || repeat != (len(send) == 0) {
			t.Errorf("event %d: Offer = %v, %v", i, send, repeat)
		}
	}
}

func TestEveryEventIsCountedInBoundedMemory(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := New(Limits{Burst: 2, Window: time.Second, Names: 3, IDs: 4})
		var now time.Duration
		owed := 0
		settle := func(events []Event) {
			for _, event := range events {
				owed -= max(1, event.Merged)
			}
		}
		for range 200 {
			now += time.Duration(rapid.IntRange(0, 400).Draw(t, "ms")) * time.Millisecond
			send, repeat := f.Offer(Event{Name: fmt.Sprint(rapid.IntRange(0, 6).Draw(t, "name")), ID: rapid.StringMatching(`[a-c]?`).Draw(t, "id")}, now)
			if settle(send); !repeat {
				owed++
			}
			if len(f.bursts) > 4 || len(f.queue) != len(f.bursts) || len(f.seen.byHash) > 4 {
				t.Fatalf("holding %d names and %d ids", len(f.bursts), len(f.seen.byHash))
			}
		}
		if settle(f.Flush()); owed != 0 {
			t.Fatalf("%d events are unaccounted for", owed)
		}
	})
}

func TestOnlyASummaryIsRecordedWithACount(t *testing.T) {
	data := map[string]any{"n": 1}
	summary, single := Event{Data: data, Merged: 7}.Recorded(), Event{Data: data}.Recorded()
	if fmt.Sprint(summary, single) != "map[count:7 merged:true n:1] map[n:1]" {
		t.Errorf("a summary has %v, and a single event %v", summary, single)
	}
}
