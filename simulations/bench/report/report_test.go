package report

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func TestPercentile(t *testing.T) {
	var hundred []time.Duration
	for i := 100; i > 0; i-- {
		hundred = append(hundred, time.Duration(i)*time.Second)
	}
	for _, c := range []struct {
		times []time.Duration
		p     float64
		want  float64
	}{
		{hundred, 0, 1}, {hundred, 50, 50}, {hundred, 99, 99}, {hundred, 100, 100},
		{hundred[:3], 50, 99}, {hundred[:10], 99, 100}, {hundred[:1], 50, 100},
	} {
		if got := Percentile(c.times, c.p); got != c.want {
			t.Errorf("p%v of %d times = %v, want %v", c.p, len(c.times), got, c.want)
		}
	}
}

func TestVerdict(t *testing.T) {
	for _, c := range []struct {
		ours   Figure
		target Target
		want   string
	}{
		{Figure{Value: 50}, Target{}, ""},
		{Figure{Value: 50}, Target{"Big", 0.05, AtMost}, "met"},
		{Figure{Value: 50}, Target{"Small", 0.5, AtMost}, "missed by 25%"},
		{Figure{Value: 40.004}, Target{"Small", 0.5, AtMost}, "missed by 0.01%"},
		{Figure{Value: 160}, Target{"Small", 2, AtLeast}, "met"},
		{Figure{Value: 120}, Target{"Small", 2, AtLeast}, "missed by 25%"},
		{Figure{Value: 15}, Target{"", 15, AtMost}, "met"},
		{Figure{Value: 15}, Target{"", 15, Under}, "missed by 0%"},
		{Figure{Value: 1}, Target{"Absent", 0.5, AtMost}, "not measured: no Absent"},
		{Figure{Value: 1, GaveUp: true}, Target{"", 15, AtMost}, "missed: it never happened"},
	} {
		row := Row{Figures: []Figure{c.ours, {Who: "Big", Value: 1000}, {Who: "Small", Value: 80}}, Target: c.target}
		if got := row.Verdict(); got != c.want {
			t.Errorf("%+v against %+v: %q, want %q", c.ours, c.target, got, c.want)
		}
	}
}

func TestOutput(t *testing.T) {
	r := Report{Fsync: 0.00025, Rows: []Row{
		{What: "Turn", Unit: Seconds, Durable: true, Target: Target{"B", 0.5, AtMost}, Figures: []Figure{{Value: 0.002}, {Who: "A", Value: 1.5}, {Who: "B", Value: 0.008}}},
		{What: "Crash", Unit: Seconds, Target: Target{"", 1, AtMost}, Figures: []Figure{{Value: 0.12345}, {Who: "A", Value: 30, GaveUp: true}}},
		{What: "Rate", Unit: Readings, Figures: []Figure{{Value: 123456.7}, {Who: "A", Value: 10000}}},
	}}
	encoded, err := json.Marshal(r)
	if err != nil {
		t.Fatal(err)
	}
	output := r.Markdown() + string(encoded)
	for _, want := range []string{
		"| Turn | 2 ms (fsync 250 µs) | A: 1.5 s; B: 8 ms | 1/4 of B | at most 1/2 of B | met |",
		"| Crash | 123 ms | A: not within 30 s |  | at most 1 s | met |",
		"| Rate | 123,457 readings/s | A: 10,000 readings/s | 12.3x of A |  |  |",
		`"ratio":0.25,"verdict":"met"`,
	} {
		if !strings.Contains(output, want) {
			t.Errorf("the output lacks %s:\n%s", want, output)
		}
	}
}
