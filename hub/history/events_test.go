package history

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"tendril/internal/store"
	"tendril/nodeproto"
)

func TestFilters(t *testing.T) {
	s := open(t)
	old := ticks("s", 1, 4)
	old.Zero -= (3 * day).Milliseconds()
	check(t, s.RecordEvents("a", old))
	check(t, s.RecordEvents("b", ticks("s", 5, 6)))
	check(t, s.RecordEvents("a", ticks("restarted", 7, 9)))
	all, yesterday := eventsOf(t, s, Filter{}), time.Now().Add(-day)
	for name, c := range map[string]struct {
		filter Filter
		want   []int
	}{
		"all":             {Filter{}, countTo(1, 9)},
		"node":            {Filter{Node: "b"}, []int{5, 6}},
		"name":            {Filter{Name: "tick.0"}, []int{2, 4, 6, 8}},
		"pattern":         {Filter{Name: "tick.*", Limit: 2}, []int{8, 9}},
		"limit mid-entry": {Filter{Node: "a", Limit: 5}, []int{3, 4, 7, 8, 9}},
		"ample limit":     {Filter{Limit: 50}, countTo(1, 9)},
		"since":           {Filter{Span: Span{Since: yesterday}}, countTo(5, 9)},
		"until":           {Filter{Span: Span{Until: yesterday}}, countTo(1, 4)},
		"after mid-entry": {Filter{After: all[1].ID}, countTo(3, 9)},
		"after an entry":  {Filter{After: IDAfter(all[4].Offset)}, countTo(7, 9)},
		"after the head":  {Filter{After: IDAfter(s.Head())}, nil},
	} {
		if got := numbersOf(eventsOf(t, s, c.filter)); !slices.Equal(got, c.want) {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
	for _, bad := range []Filter{{Name: "["}, {Limit: -1}, {After: "7"}} {
		if _, err := s.Events(t.Context(), bad); !nodeproto.Is(err, nodeproto.CodeBadArgs) {
			t.Errorf("%+v: %v", bad, err)
		}
	}
}

func TestSeekWhenOffsetsAreAheadOfTheClock(t *testing.T) {
	log, now := open(t).events, time.Now().Add(-year)
	var offsets []store.Offset
	// How long ago each entry was written, and its record made. The fourth is backlog.
	for _, ago := range [][2]time.Duration{{3 * day, 3 * day}, {2 * day, 2 * day}, {time.Hour, time.Hour}, {time.Minute, 9 * day}, {0, 0}} {
		at, err := log.Append("", 0, newWriter(header{written: now.Add(-ago[0]), newest: now.Add(-ago[1])}, 0).bytes)
		check(t, err)
		offsets = append(offsets, at)
	}
	if first, err := seek(log, offsets[4], now.Add(-day), now); err != nil || first != offsets[2] {
		t.Errorf("the last day begins at entry %d, %v", slices.Index(offsets, first), err)
	}
}

func TestFollowMissesAndRepeatsNothing(t *testing.T) {
	const total = 3000
	s := open(t)
	check(t, s.RecordEvents("n", ticks("s", 1, 10)))
	after := s.Head()
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		for first := 11; first < total; first += 10 {
			if err := s.RecordEvents("n", ticks("s", first, first+9)); err != nil {
				t.Error(err)
			}
		}
	})
	var got []int
	for len(got) < total-10 { // each round resumes from the cursor of the one before
		yields := 0
		for events, err := range s.Follow(t.Context(), after) {
			check(t, err)
			got, after = append(got, numbersOf(events)...), events[len(events)-1].Offset
			if yields++; yields == 3 || len(got) >= total-10 {
				break
			}
		}
	}
	if !slices.Equal(got, countTo(11, total)) {
		t.Errorf("followed %v", got)
	}
}

func TestNote(t *testing.T) {
	s := open(t)
	check(t, s.Note(Hub, "siren", map[string]int{"n": 1}))
	check(t, s.Note(Hub, "bare", nil))
	for _, data := range []any{[]int{1}, map[string]string{"a": strings.Repeat("x", nodeproto.MaxEventData)}} {
		if s.Note(Hub, "bad", data) == nil {
			t.Errorf("took %.20v", data)
		}
	}
	if got := eventsOf(t, s, Filter{Node: Hub}); len(got) != 2 || string(got[0].Data)+string(got[1].Data) != `{"n":1}{}` {
		t.Errorf("stored %+v", got)
	}
}
