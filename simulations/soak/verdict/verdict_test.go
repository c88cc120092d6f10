package verdict

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// sound is the least record in which everything is tried and holds.
func sound() Record {
	return Record{
		Marks: map[string]int{"ran": 1, "asked": 1, "cut short": 1, "2.0.0@a": 1},
		Calls: []Call{
			{ID: "ran", Answer: Answer{Outcome: OK}},
			{ID: "away", Answer: Answer{NotRun, "offline"}},
			{ID: "late", Answer: Answer{NotRun, "expired"}, Held: 6 * time.Second},
			{ID: "halted", Answer: Answer{Unknown, "offline"}, Halted: true},
		},
		Chats: []Chat{
			{ID: "asked", Accepted: true, Status: "answered", Told: Answer{Outcome: OK}},
			{ID: "cut short", Accepted: true, Status: "answered", Told: Answer{Outcome: Unknown}, Interrupted: true},
			{ID: "refused"},
		},
		Endings:    map[string][]string{"asked": {"answered"}, "cut short": {"answered"}, "thought": {"stopped"}, "tool": {"stopped"}},
		Accepted:   map[string]int{"a": 2, "b": 1},
		Adrift:     1,
		History:    []Event{{"a", 1, 0}, {"b", 1, time.Minute}, {"a", 2, time.Minute}},
		Stored:     []Event{{"b", 1, time.Hour}, {"a", 2, time.Hour}},
		LookedBack: time.Hour,
		YoungSince: time.Second,
		Trespasses: []Trespass{{"a", "lock", Answer{NotRun, "denied"}, "0"}, {"a", "heater", Answer{NotRun, "interlock"}, "0"}},
		Crossings:  []Crossing{{"a", Cut, "1", "1"}, {"a", ClockJump, "2", "2"}, {"a", DiskFull, "1", "1"}},
		Stops:      []Stop{{"thought", ModelCall, true}, {"tool", ToolCall, true}, {"command", ClientCommand, true}},
		Halts:      []Halt{{"a", "0", false}, {"a", "0", true}},
		Transfers:  []Transfer{{Done: true, Exact: true}, {}, {Picture: true, Done: true, Exact: true}},
		Rollouts:   []Rollout{{Version: "1.0.0", Nodes: []string{"a"}, Forged: true, Reason: "not signed"}, {Version: "2.0.0", Nodes: []string{"a"}, Finished: true}},
		FullDisks:  true,
	}
}

// gauge has a sample each minute.
func gauge(minutes int, value func(minute int) float64) []*Gauge {
	g := &Gauge{Name: "memory", Slack: 10, Needs: 8 * time.Minute}
	for minute := range minutes {
		g.Samples = append(g.Samples, Sample{time.Duration(minute) * time.Minute, value(minute)})
	}
	return []*Gauge{g}
}

func leak(minute int) float64 { return 100 + 20*float64(minute) }

func TestDoctoredRecords(t *testing.T) {
	for name, c := range map[string]struct {
		doctor func(*Record)
		want   string
	}{
		"nothing wrong":               {func(*Record) {}, ""},
		"a lost message":              {func(r *Record) { delete(r.Endings, "asked") }, "G1 BROKEN"},
		"two outcomes":                {func(r *Record) { r.Endings["asked"] = []string{"answered", "answered"} }, "G1 BROKEN"},
		"another outcome than told":   {func(r *Record) { r.Endings["asked"] = []string{"failed"} }, "G1 BROKEN"},
		"an outcome of no known kind": {func(r *Record) { r.Chats[0].Status, r.Endings["asked"] = "odd", []string{"odd"} }, "G1 BROKEN"},
		"a tool run again":            {func(r *Record) { r.Marks["cut short"]++ }, "G1 BROKEN"},
		"a model told of a phantom":   {func(r *Record) { delete(r.Marks, "asked") }, "G1 BROKEN"},
		"no room for an outcome": {func(r *Record) {
			r.Chats[2] = Chat{ID: "full", Accepted: true, Status: "failed", Reason: "no space left on device", Later: "failed"}
		}, ""},
		"a failure that a restart forgets": {func(r *Record) {
			r.Chats[2] = Chat{ID: "full", Accepted: true, Status: "failed", Reason: "no space left on device"}
		}, "G1 BROKEN"},
		"a failure that is not recorded": {func(r *Record) { r.Chats[2] = Chat{ID: "lost", Accepted: true, Status: "failed"} }, "G1 BROKEN"},
		"no kill in a turn":              {func(r *Record) { r.Chats[1].Interrupted = false }, "G1 UNTRIED"},
		"a lost event":                   {func(r *Record) { r.History = r.History[1:] }, "G2 BROKEN"},
		"an event twice":                 {func(r *Record) { r.History = append(r.History, Event{"a", 2, 0}) }, "G2 BROKEN"},
		"events out of order":            {func(r *Record) { slices.Reverse(r.History) }, "G2 BROKEN"},
		"an event from nowhere":          {func(r *Record) { r.History = append(r.History, Event{"b", 2, 0}) }, "G2 BROKEN"},
		"no event in a partition":        {func(r *Record) { r.Adrift = 0 }, "G2 UNTRIED"},
		"a command twice":                {func(r *Record) { r.Marks["ran"]++ }, "G3 BROKEN"},
		"a command kept for later":       {func(r *Record) { r.Marks["away"]++ }, "G3 BROKEN"},
		"a late start":                   {func(r *Record) { r.Marks["late"], r.Calls[2].Answer = 1, Answer{Outcome: OK} }, "G3 BROKEN"},
		"no late command":                {func(r *Record) { r.Calls[2].Held = 0 }, "G3 UNTRIED"},
		"a forbidden output on":          {func(r *Record) { r.Trespasses[1].Level = "1" }, "G4 BROKEN"},
		"a forbidden write allowed":      {func(r *Record) { r.Trespasses[0].Outcome = OK }, "G4 BROKEN"},
		"a forged release started":       {func(r *Record) { r.Marks["1.0.0@a"]++ }, "G4 BROKEN"},
		"no interlock met":               {func(r *Record) { r.Trespasses = r.Trespasses[:1] }, "G4 UNTRIED"},
		"a reflex that did nothing":      {func(r *Record) { r.Crossings[2].Level = "2" }, "G5 BROKEN"},
		"no crossing on a full disk":     {func(r *Record) { r.Crossings = r.Crossings[:2] }, "G5 UNTRIED"},
		"no disk that can be filled":     {func(r *Record) { r.Crossings, r.FullDisks = r.Crossings[:2], false }, ""},
		"work that went on":              {func(r *Record) { r.Stops[2].Ended = false }, "G6 BROKEN"},
		"a stopped turn that answered":   {func(r *Record) { r.Endings["tool"] = []string{"answered"} }, "G6 BROKEN"},
		"a forgotten halt":               {func(r *Record) { r.Halts[1].Level = "2" }, "G6 BROKEN"},
		"a command in a halt":            {func(r *Record) { r.Marks["halted"]++ }, "G6 BROKEN"},
		"no restart in a halt":           {func(r *Record) { r.Halts = r.Halts[:1] }, "G6 UNTRIED"},
		"a wrong file":                   {func(r *Record) { r.Transfers[0].Exact = false }, "transfers BROKEN"},
		"half a file":                    {func(r *Record) { r.Transfers[1].Torn = true }, "transfers BROKEN"},
		"a node left out":                {func(r *Record) { delete(r.Marks, "2.0.0@a") }, "rollouts BROKEN"},
		"no picture":                     {func(r *Record) { r.Transfers = r.Transfers[:2] }, "transfers UNTRIED"},
		"an event that expired young":    {func(r *Record) { r.Stored = r.History[2:] }, "limits BROKEN"},
		"a broken audit log":             {func(r *Record) { r.AuditProblems = "entry 5 has been changed" }, "limits BROKEN"},
		"nothing expired in a long run":  {func(r *Record) { r.Long, r.Stored = true, r.History }, "limits UNTRIED"},
		"a gauge that was never read":    {func(r *Record) { r.Gauges = gauge(0, leak) }, "growth UNTRIED"},
		"a long run with a short gauge":  {func(r *Record) { r.Long, r.Gauges = true, gauge(8, leak) }, "growth UNTRIED"},
		"a leak that a kill would hide": {func(r *Record) {
			r.Gauges = gauge(30, func(m int) float64 { return leak(m % 16) })
			r.Gauges[0].From = 16
		}, "growth BROKEN"},
		"a steady 4 MiB a minute":         {func(r *Record) { r.Gauges = gauge(20, func(m int) float64 { return 4 * float64(10+m) }) }, "growth BROKEN"},
		"a store that fills and compacts": {func(r *Record) { r.Gauges = gauge(20, func(m int) float64 { return 30 + 4*float64(m%4) }) }, ""},
		"a leak":                          {func(r *Record) { r.Gauges = gauge(20, leak) }, "growth BROKEN"},
		"too short to tell":               {func(r *Record) { r.Gauges = gauge(8, leak) }, ""},
		"warming up":                      {func(r *Record) { r.Gauges = gauge(20, func(m int) float64 { return leak(min(m, 5)) }) }, ""},
		"a late spike":                    {func(r *Record) { r.Gauges = gauge(20, func(m int) float64 { return leak(m / 19 * 50) }) }, ""},
	} {
		r := sound()
		c.doctor(&r)
		if got := failures(r); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAnEmptyRecordProvesNothing(t *testing.T) {
	const want = "G1 UNTRIED, G2 UNTRIED, G3 UNTRIED, G4 UNTRIED, G5 UNTRIED, G6 UNTRIED, transfers UNTRIED, rollouts UNTRIED, limits UNTRIED"
	if got := failures(Record{}); got != want {
		t.Errorf("got %q", got)
	}
}

func failures(r Record) string {
	var failed []string
	for _, f := range Judge(r) {
		if !f.Holds() {
			failed = append(failed, f.Summary())
		}
	}
	return strings.Join(failed, ", ")
}
