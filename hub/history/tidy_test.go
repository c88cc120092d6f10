package history

import (
	"context"
	"fmt"
	"math"
	"math/rand"
	"slices"
	"testing"
	"testing/quick"
	"time"

	"tendril/internal/config"
)

// fuse is a context that ends after it has been asked so many times, which
// stops tidying between any two of its steps.
type fuse struct {
	context.Context
	left int
}

func (f *fuse) Err() error {
	if f.left--; f.left < 0 {
		return context.Canceled
	}
	return nil
}

// sameAsSamples compares buckets with sums made straight from the samples.
func sameAsSamples(t *testing.T, buckets []Bucket, step time.Duration, samples []Sample) bool {
	want := map[cell][]float64{}
	for _, s := range samples {
		if s.Value != nil {
			at := cell{s.Name, s.Time.Truncate(step).UnixMilli()}
			want[at] = append(want[at], s.Value.(float64))
		}
	}
	for _, b := range buckets {
		values, sum := want[cell{b.Name, b.Start.UnixMilli()}], 0.0
		for _, v := range values {
			sum += v
		}
		if b.Count != len(values) || b.Min != slices.Min(values) || b.Max != slices.Max(values) || math.Abs(b.Mean-sum/float64(b.Count)) > 1e-9 {
			t.Logf("step %v: %+v is not the sum of %v", step, b, values)
			return false
		}
	}
	return len(buckets) == len(want)
}

func TestRollupsCountEachSampleOnce(t *testing.T) {
	now := time.Now().UTC()
	check(t, quick.Check(func(seed int64) bool {
		s, r := open(t), rand.New(rand.NewSource(seed))
		var all []Sample
		for range 25 {
			batch := make([]Sample, 1+r.Intn(30))
			for i := range batch { // any of them may be days late
				age := time.Duration(r.Intn(4))*day + time.Duration(r.Intn(9000))*time.Second
				if batch[i] = (Sample{Name: fmt.Sprint("a.", r.Intn(2)), Time: now.Add(-age)}); r.Intn(9) > 0 {
					batch[i].Value = r.NormFloat64()
				}
			}
			check(t, s.RecordReadings("n", readingsOf("s", len(all)+1, batch...)))
			all = append(all, batch...)

			cut := cutoffs{now: now}
			for t := range r.Intn(3) {
				cut.readings[t] = now.Add(time.Second)
			}
			_ = s.tidy(&fuse{t.Context(), r.Intn(12)}, cut)
			s = Open(s.db)

			for _, asked := range []time.Duration{10 * time.Second, 5 * time.Minute, day} {
				buckets, step, err := s.Buckets(t.Context(), Query{Node: "n", Span: Span{Since: now.Add(-5 * day)}}, asked)
				if check(t, err); step < asked || !sameAsSamples(t, buckets, step, all) {
					return false
				}
			}
		}
		return true
	}, seeded(8)))
}

func TestExpiry(t *testing.T) {
	s, now := open(t), time.Now().UTC()
	then := now.Add(-10 * day).Truncate(time.Hour)
	check(t, s.RecordReadings("n", readingsOf("s", 1,
		Sample{Name: "door.value", Time: then, Value: true}, Sample{Name: "door.value", Time: then.Add(time.Second), Value: false},
		Sample{Name: "mode.value", Time: then, Value: "eco"}, Sample{Name: "mode.value", Time: then.Add(time.Second), Value: "off"})))
	check(t, s.RecordReadings("n", readingsOf("s", 5, Sample{Name: "temp.value", Time: now, Value: 20.0})))
	old := ticks("s", 1, 2)
	old.Zero = then.UnixMilli()
	check(t, s.RecordEvents("n", old))
	check(t, s.RecordEvents("n", ticks("s", 3, 3)))

	cut := cutoffs{now: now, events: now.Add(-day), readings: [tierCount]time.Time{now.Add(-day)}}
	for round, want := range []int{5, 1} {
		check(t, s.tidy(t.Context(), cut))
		if got := collect(t, s.Samples(t.Context(), Query{Node: "n"})); len(got) != want {
			t.Fatalf("round %d left %d samples, want %d", round, len(got), want)
		}
	}
	check(t, Open(s.db).RecordEvents("n", old))
	if got := numbersOf(eventsOf(t, s, Filter{})); !slices.Equal(got, []int{3}) {
		t.Errorf("events left: %v", got)
	}
	if got := Open(s.db).Latest("n"); len(got) != 3 || got[0].Value != false || got[1].Value != "off" {
		t.Errorf("the latest values did not outlive their samples: %v", got)
	}
	pages, err := s.Points(t.Context(), Query{Node: "n", Span: Span{Since: then}}, 0, nil)
	check(t, err)
	if got := collect(t, pages); len(got) != 3 || got[0].Value != 0.5 || got[0].Seconds != 60 || got[1].Value != "off" || got[1].Min != nil {
		t.Errorf("thinned history: %+v", got)
	}
	if grain, _ := s.Grain("n", now.Add(-day)); grain != 0 {
		t.Errorf("the last day has a grain of %v", grain)
	}
}

func TestAWrongClockExpiresNothingEarly(t *testing.T) {
	const life = Life(7 * day)
	start := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, jump := range []time.Duration{0, 50 * year, -57 * year} {
		var m meter
		for hour := range 40 * 24 {
			truth := start.Add(time.Duration(hour) * time.Hour)
			shown := truth
			if hour/24 >= 10 && hour/24 < 13 {
				shown = truth.Add(jump)
			}
			m.advance(time.Hour, shown)
			cutoff, due := m.cutoff(life, shown), truth.Add(-time.Duration(life))
			if cutoff.After(due) || hour/24 > 20 && !cutoff.Equal(due) {
				t.Fatalf("after a jump of %v, on %v things expire up to %v", jump, truth, cutoff)
			}
		}
	}
}

func TestRetentionConfig(t *testing.T) {
	for text, want := range map[string]time.Duration{"2y": 2 * year, "3w": 21 * day, "36h": 36 * time.Hour, "forever": maxPeriod, "0": 0, "7": 0, "5m": 0, "300s": 5 * time.Minute, "59s": 0, "5m30s": 0} {
		section, err := config.Parse("tendril.yaml", []byte("raw: "+text), config.Env{})
		check(t, err)
		keep := DefaultRetention()
		if err := section.Decode(&keep); (err != nil) != (want == 0) || err == nil && keep.Raw != Life(want) {
			t.Errorf("%s: %v, %v", text, time.Duration(keep.Raw), err)
		}
	}
}

func TestOnlyALifeUnderAnHourQuickensTheRound(t *testing.T) {
	if usual, quick := Round(0, Life(time.Hour), Forever), Round(Forever, Life(2*time.Minute)); usual != time.Hour || quick != 30*time.Second {
		t.Errorf("the rounds are %v and %v", usual, quick)
	}
}

func TestParseSpan(t *testing.T) {
	zone := time.FixedZone("east", 2*3600)
	now := time.Date(2027, 3, 10, 15, 30, 0, 0, zone)
	for text, want := range map[string]string{
		"2h": "03-10 13:30", "-7d": "03-03 15:30", "1w ago": "03-03 15:30", "Yesterday": "03-09 00:00", "2027-03-01": "03-01 00:00",
		"2027-03-01 18:05": "03-01 18:05", "2027-03-01T10:00:00.5Z": "03-01 12:00", "01/02/2027": "", "5": "", "2027-03-11": "", "2027-02-30": "",
	} {
		span, err := ParseSpan(text, "now", now)
		if got := span.Since.In(zone).Format("01-02 15:04"); (err != nil) != (want == "") || err == nil && got != want {
			t.Errorf("%s: %s, %v", text, got, err)
		}
	}
}

func TestStepsFitThePointsAskedFor(t *testing.T) {
	check(t, quick.Check(func(start, seconds uint32, few uint8) bool {
		since, points := time.Unix(int64(start), 0), int(few)+2
		until := since.Add(time.Duration(seconds>>(start%24)+1) * time.Second / 2)
		step, err := StepFor(Span{since, until}, points)
		return err == nil && int(until.Add(-1).Truncate(step).Sub(since.Truncate(step))/step) < points
	}, seeded(2000)))
}

func TestARestlessNodeCostsNoOtherItsCursor(t *testing.T) {
	s := open(t)
	check(t, s.RecordEvents("away", ticks("unacknowledged", 1, 3)))
	for i := range streamsPerNode + 1 {
		check(t, s.RecordEvents("restless", ticks(fmt.Sprint(i), 1, 1)))
	}
	check(t, s.tidy(t.Context(), cutoffs{now: time.Now()}))
	for producer, want := range map[string]uint64{"away/unacknowledged": 3, "restless/0": 0, "restless/1": 1} {
		if got, err := s.events.Cursor(producer); got != want || err != nil {
			t.Errorf("the cursor of %s is %d, want %d: %v", producer, got, want, err)
		}
	}
}
