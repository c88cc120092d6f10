package history

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"tendril/hub/fleet"
	"tendril/hub/history"
	"tendril/internal/store"
	"tendril/nodeproto"
)

func TestAnswersAreShortAndRight(t *testing.T) {
	db, err := store.Open(t.TempDir(), store.Large)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	past, midnight := history.Open(db), time.Now().UTC().Truncate(24*time.Hour).Add(-48*time.Hour)
	run := nodeproto.Run{Stream: "s", First: 1, Zero: midnight.UnixMilli()}
	readings, events := nodeproto.Batch[nodeproto.Reading]{Run: run}, nodeproto.Batch[nodeproto.Event]{Run: run}
	for minute := range 1440 {
		clock := nodeproto.Clock(minute * 60_000)
		readings.Records = append(readings.Records,
			nodeproto.Reading{Name: "a.value", Clock: clock, Value: float64(min(minute, 1200-minute))},
			nodeproto.Reading{Name: fmt.Sprint("b.", minute%100), Clock: clock, Value: "two\nlines"})
		events.Records = append(events.Records, nodeproto.Event{Name: fmt.Sprint("e", minute%20), Clock: clock, Data: fmt.Appendf(nil, "{\n\"n\":%d}", minute)})
	}
	if err := errors.Join(past.RecordReadings("n", readings), past.RecordEvents("n", events)); err != nil {
		t.Fatal(err)
	}

	const room = 1500
	node := fleet.Node{Name: "n", Manifest: &nodeproto.Manifest{Zone: "UTC"}}
	day := midnight.Format("Jan 2")
	for in, wants := range map[args][]string{
		{Reading: "a", Since: "yesterday"}:                 {"min -239 at " + day + " 23:59, max 600 at " + day + " 10:00", "1440 samples"},
		{Reading: "a", Since: "yesterday", Until: "today"}: {"by 2h", day + " 00:00 59.5 (0 to 119)"},
		{Reading: "a", Since: "1h"}:                        {"a.value: no data"},
		{Event: "e3", Since: "7d"}:                         {"Events: 72 (e3 72)", `23:43 n e3 {"n":1423}`},
		{Since: "7d"}:                                      {`"two\nlines"`, "Events: 1440", "others 720", "lines are left out"},
	} {
		text, err := answer(t.Context(), past, node, in, room, midnight.Add(36*time.Hour))
		for _, want := range wants {
			if err != nil || len(text) > room || !strings.Contains(text, want) {
				t.Errorf("%+v: %v; want %q in at most %d bytes:\n%s", in, err, want, room, text)
			}
		}
	}
}
