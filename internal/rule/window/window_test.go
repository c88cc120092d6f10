package window

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// With whole seconds and a span of a minute, slices line up with a plain list of
// what the reading was in each second.
func TestAgreesWithAFullHistory(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := New(time.Minute)
		var history []float64 // NaN where there was no value
		for range 30 {
			value, known := float64(rapid.IntRange(-50, 50).Draw(t, "value")), rapid.IntRange(0, 4).Draw(t, "known") > 0
			w.Set(time.Duration(len(history))*time.Second, value, known)
			if !known {
				value = math.NaN()
			}
			history = append(history, slices.Repeat([]float64{value}, rapid.IntRange(1, 150).Draw(t, "seconds"))...)
			got, ok := w.Stats(time.Duration(len(history)) * time.Second)
			if ok != known {
				t.Fatalf("Stats ok = %v for a reading with known = %v", ok, known)
			}
			if !known {
				continue
			}
			values := func(seconds int) []float64 {
				return slices.DeleteFunc(slices.Clone(history[max(0, len(history)-seconds):]), math.IsNaN)
			}
			// A value that ended just as the window begins may still count as an extreme.
			inside, touching := values(60), values(61)
			sum := 0.0
			for _, v := range inside {
				sum += v
			}
			if math.Abs(got.Mean-sum/float64(len(inside))) > 1e-9 ||
				got.Min != slices.Min(touching) || got.Max != slices.Max(touching) {
				t.Fatalf("Stats = %+v over %v", got, touching)
			}
		}
	})
}

func TestRateWaitsForHalfTheSpan(t *testing.T) {
	w := New(time.Minute)
	for second := range 200 {
		now := time.Duration(second) * time.Second
		w.Set(now, 2*float64(second), true)
		got, _ := w.Stats(now)
		if got.HasRate != (second >= 30) || got.HasRate && math.Abs(got.Rate-2) > 0.05 {
			t.Fatalf("after %v: %+v", now, got)
		}
	}
}

func TestSteadyReadingComesToRest(t *testing.T) {
	w := New(7 * time.Second)
	w.Set(0, 99, true)
	w.Set(time.Second, 0.1, true)
	var got Stats
	wakes := 0
	for next, moving := w.Next(); moving && wakes < 100; next, moving = w.Next() {
		got, _ = w.Stats(next)
		wakes++
	}
	if want := (Stats{Mean: 0.1, Min: 0.1, Max: 0.1, HasRate: true}); got != want || wakes > parts+2 {
		t.Errorf("after %d wakes: %+v, want %+v", wakes, got, want)
	}
}
