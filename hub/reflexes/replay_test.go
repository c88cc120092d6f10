package reflexes

import (
	"errors"
	"strings"
	"testing"
	"time"

	"tendril/hub/fleet"
	"tendril/hub/history"
	"tendril/internal/store"
	"tendril/nodeproto"
)

// lastWeek returns an offline node whose temperature had four peaks of five
// minutes, each with a ring of the bell, and whose door opened before the week began.
func lastWeek(t *testing.T) (*Service, fleet.Node) {
	db, err := store.Open(t.TempDir(), store.Large)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	run := nodeproto.Run{Stream: "s", First: 1, Zero: time.Now().Add(-week).UnixMilli()}
	readings := []nodeproto.Reading{{Name: "door.value", Clock: -9e7, Value: false}, {Name: "door.value", Clock: -8e7, Value: true}}
	var events []nodeproto.Event
	for at := time.Duration(0); at < week; at += 20 * time.Second {
		value, clock := 20.0, nodeproto.Clock(at.Milliseconds())
		if past := at%(40*time.Hour) - 30*time.Hour; past >= 0 && past < 5*time.Minute {
			value = 31
		} else if past == 5*time.Minute {
			events = append(events, nodeproto.Event{Name: "bell", Clock: clock - 1000, Data: []byte(`{"long":true}`)})
		}
		readings = append(readings, nodeproto.Reading{Name: "temp.value", Clock: clock, Value: value})
	}
	past := history.Open(db)
	if err := errors.Join(
		past.RecordReadings("n", nodeproto.Batch[nodeproto.Reading]{Run: run, Records: readings}),
		past.RecordEvents("n", nodeproto.Batch[nodeproto.Event]{Run: run, Records: events}),
	); err != nil {
		t.Fatal(err)
	}
	number := []nodeproto.Field{{Name: "value", Type: nodeproto.Number}}
	return &Service{History: past}, fleet.Node{Name: "n", Manifest: &nodeproto.Manifest{Devices: []nodeproto.Device{
		{ID: "temp", Fields: number, StaleAfter: nodeproto.Duration(30 * time.Second)},
		{ID: "soil", Fields: number},
		{ID: "door", Fields: []nodeproto.Field{{Name: "value", Type: nodeproto.Boolean}}},
	}}}
}

func TestReplay(t *testing.T) {
	service, node := lastWeek(t)
	for text, want := range map[string]string{
		"when: temp.value > 30":                         "would have fired 4 times in the last 7d, and been active for 20m;",
		"when: temp.value > 30, for: 10m":               "would not have fired in the last 7d;",
		"when: temp.value > 30 && door.value":           "4 times",
		"when: not door.value":                          "would not have fired",
		"on: bell, when: event.long && temp.value > 30": "4 times",
		"every: 25h":            "6 times",
		"when: soil.value < 30": "cannot be replayed: there is no history of soil.value in the last 7d",
		"when: soil.value < 30 || temp.value > 30": "; there is no history of soil.value",
		"on: knock":            "no history of knock",
		"when: tmp.value > 30": `did you mean "temp.value"`,
		"when: temp.value > 30, do: [{command: fan.on}]": `do[0]: no command "fan.on"`,
	} {
		file, err := ParseFile("r.yaml", []byte("{id: r, "+text+"}"))
		if err != nil {
			t.Fatal(err)
		}
		outcomes, err := service.Run(t.Context(), []fleet.Node{node}, Job{Reflexes: file.Reflexes})
		if err != nil {
			t.Fatal(err)
		}
		var got string
		if o := outcomes[0]; o.OK {
			got = o.String()
		} else {
			got = o.Error.Message
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: %q lacks %q", text, got, want)
		}
	}
}

func TestThinnedHistoryKeepsItsCrossings(t *testing.T) {
	service, node := lastWeek(t)
	spec := nodeproto.ReflexSpec{ID: "r", When: "temp.value > 30", For: nodeproto.Duration(2 * time.Minute)}
	thinned := &tape{history: service.History, node: node, spec: spec, span: history.Span{}.Closed(time.Now(), week), step: time.Minute}
	if report, err := thinned.play(t.Context()); err != nil || report.Fired != 4 {
		t.Errorf("fired %d times, %v", report.Fired, err)
	}
}
