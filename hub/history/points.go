package history

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"time"
)

// Point is a sample or a bucket, as every interface shows one.
type Point struct {
	// Time is a sample's time, or a bucket's start.
	Time time.Time `json:"time"`
	Name string    `json:"name"`
	// Value is a sample's value, which is null if it was unavailable, or a
	// bucket's mean, or its last text.
	Value any    `json:"value"`
	Unit  string `json:"unit,omitempty"`
	// Seconds is a bucket's length. A sample has neither it nor Count, Min and Max.
	Seconds   float64  `json:"seconds,omitempty"`
	Count     int      `json:"count,omitempty"`
	Min       *float64 `json:"min,omitempty"`
	Max       *float64 `json:"max,omitempty"`
	Estimated bool     `json:"estimated,omitempty"`
}

// Value is the bucket's mean without the noise of rounding, or else its last text.
func (b Bucket) Value() any {
	if b.Numbers == 0 {
		return b.Last
	}
	mean, _ := strconv.ParseFloat(strconv.FormatFloat(b.Mean, 'g', 12, 64), 64)
	return min(max(mean, b.Min), b.Max)
}

// Points yields buckets of step, or with no step the samples themselves. If some
// of those have expired it gives the finest buckets that there are instead.
func (s *Store) Points(ctx context.Context, q Query, step time.Duration, units map[string]string) (iter.Seq2[[]Point, error], error) {
	grain, err := s.Grain(q.Node, q.Since)
	if err != nil {
		return nil, err
	}
	if step == 0 && grain == 0 {
		return func(yield func([]Point, error) bool) {
			for samples, err := range s.Samples(ctx, q) {
				points := make([]Point, len(samples))
				for i, s := range samples {
					points[i] = Point{Time: s.Time, Name: s.Name, Value: s.Value, Unit: units[s.Name], Estimated: s.Estimated}
				}
				if !yield(points, err) {
					return
				}
			}
		}, nil
	}
	buckets, step, err := s.Buckets(ctx, q, step)
	return func(yield func([]Point, error) bool) {
		for page := range slices.Chunk(buckets, pageEntries) {
			points := make([]Point, len(page))
			for i, b := range page {
				points[i] = Point{Time: b.Start, Name: b.Name, Value: b.Value(), Unit: units[b.Name], Seconds: step.Seconds(), Count: b.Count, Estimated: b.Estimated}
				if b.Numbers > 0 {
					points[i].Min, points[i].Max = &page[i].Min, &page[i].Max
				}
			}
			if !yield(points, nil) {
				return
			}
		}
	}, err
}
