package reflexes

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"tendril/hub/fleet"
	"tendril/hub/history"
	"tendril/internal/rule"
	"tendril/nodeproto"
)

// lookBack is how far before a replay the value of a reading is sought, if its
// device reports only changes.
const lookBack = 30 * 24 * time.Hour

// tape plays a node's history to one reflex, once.
type tape struct {
	history *history.Store
	node    fleet.Node
	spec    nodeproto.ReflexSpec
	span    history.Span
	// step is the length of the buckets that stand in for samples, or zero.
	step time.Duration

	// needs are the readings and the event that the reflex uses.
	needs []string
	found map[string]bool
	// first is the time of the first sample.
	first      time.Time
	samples    int
	overflowed bool
	err        error
}

func (t *tape) play(ctx context.Context) (rule.Report, error) {
	catalog := rule.CatalogOf(t.node.Manifest)
	compiled, err := rule.Compile(t.spec, catalog)
	if err != nil {
		return rule.Report{}, err
	}
	query := history.Query{Node: t.node.Name, Names: compiled.Readings(), Span: t.span}
	t.needs, t.found = slices.Clone(query.Names), map[string]bool{}
	if t.spec.On != "" {
		t.needs = append(t.needs, t.spec.On)
	}

	var earlier []history.Sample
	pages := func(func([]history.Sample, error) bool) {}
	if len(query.Names) > 0 {
		if earlier, err = t.earlier(ctx, query, catalog); err != nil {
			return rule.Report{}, err
		}
		pages = t.history.Samples(ctx, query)
	}
	if len(query.Names) > 0 && t.step > 0 {
		thinned, err := t.thinned(ctx, query)
		if err != nil {
			return rule.Report{}, err
		}
		pages = func(yield func([]history.Sample, error) bool) { yield(thinned, nil) }
		// The gaps that thinning leaves must not pass for a sensor's silence.
		for name, field := range catalog.Readings {
			if field.Fresh > 0 {
				catalog.Readings[name] = rule.Field{Type: field.Type, Fresh: field.Fresh + t.step}
			}
		}
		if compiled, err = rule.Compile(t.spec, catalog); err != nil {
			return rule.Report{}, err
		}
	}
	report := rule.Replay(compiled, t.span.Since, t.span.Until, merge(t.readings(earlier, pages), t.events(ctx)))
	return report, t.err
}

// earlier returns the values with which the readings that never go stale enter the span.
func (t *tape) earlier(ctx context.Context, q history.Query, catalog rule.Catalog) (samples []history.Sample, err error) {
	q.Names = slices.DeleteFunc(slices.Clone(q.Names), func(name string) bool { return catalog.Readings[name].Fresh > 0 })
	if len(q.Names) == 0 {
		return nil, nil
	}
	q.Span = history.Span{Since: t.span.Since.Add(-lookBack), Until: t.span.Since}
	buckets, _, err := t.history.Buckets(ctx, q, time.Hour)
	for _, b := range buckets {
		samples = append(samples, history.Sample{Name: b.Name, Time: b.LastAt, Value: b.Last})
	}
	samples = slices.DeleteFunc(append(samples, t.history.Latest(q.Node)...), func(s history.Sample) bool {
		return !s.Time.Before(t.span.Since) || !slices.Contains(q.Names, s.Name)
	})
	// Only the last of each counts: the others would fire the reflex at the start.
	slices.Reverse(samples)
	slices.SortStableFunc(samples, func(a, b history.Sample) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(samples, func(a, b history.Sample) bool { return a.Name == b.Name }), err
}

// thinned stands each bucket's extremes and last value in for its samples, so
// that no threshold that was crossed is missed.
func (t *tape) thinned(ctx context.Context, q history.Query) (samples []history.Sample, err error) {
	fits := t.span.Until.Sub(t.span.Since) / (history.MaxBuckets / 2) * time.Duration(len(q.Names))
	var buckets []history.Bucket
	buckets, t.step, err = t.history.Buckets(ctx, q, max(t.step, fits.Truncate(time.Minute)+time.Minute))
	for _, b := range buckets {
		var low, high any = b.Min, b.Max
		if _, isBool := b.Last.(bool); isBool {
			low, high = b.Min != 0, b.Max != 0
		}
		if b.Numbers > 0 {
			samples = append(samples, history.Sample{Name: b.Name, Time: b.MinAt, Value: low}, history.Sample{Name: b.Name, Time: b.MaxAt, Value: high})
		}
		samples = append(samples, history.Sample{Name: b.Name, Time: b.LastAt, Value: b.Last})
	}
	slices.SortStableFunc(samples, func(a, b history.Sample) int { return a.Time.Compare(b.Time) })
	return samples, err
}

// readings yields samples that were made together as one record.
func (t *tape) readings(earlier []history.Sample, pages iter.Seq2[[]history.Sample, error]) iter.Seq[rule.Record] {
	return func(yield func(rule.Record) bool) {
		var record rule.Record
		add := func(samples []history.Sample) bool {
			for _, s := range samples {
				again := slices.ContainsFunc(record.Readings, func(r rule.Reading) bool { return r.Name == s.Name })
				if len(record.Readings) > 0 && (again || !s.Time.Equal(record.Time)) {
					if !yield(record) {
						return false
					}
					record.Readings = nil
				}
				record.Time, record.Readings = s.Time, append(record.Readings, rule.Reading{Name: s.Name, Value: s.Value})
				t.count(s)
			}
			return true
		}
		if !add(earlier) {
			return
		}
		for samples, err := range pages {
			t.err, t.overflowed = errors.Join(t.err, err), t.samples > maxSamples
			if err != nil || t.overflowed || !add(samples) {
				return
			}
		}
		if len(record.Readings) > 0 {
			yield(record)
		}
	}
}

func (t *tape) count(s history.Sample) {
	if s.Value == nil {
		return
	}
	if t.samples++; t.samples == 1 {
		t.first = s.Time
	}
	t.found[s.Name] = true
}

func (t *tape) events(ctx context.Context) iter.Seq[rule.Record] {
	return func(yield func(rule.Record) bool) {
		if t.spec.On == "" {
			return
		}
		pages, err := t.history.Events(ctx, history.Filter{Node: t.node.Name, Name: t.spec.On, Span: t.span})
		if t.err = errors.Join(t.err, err); err != nil {
			return
		}
		for events, err := range pages {
			t.err = errors.Join(t.err, err)
			for _, event := range events {
				if event.Name == t.spec.ID {
					continue // an earlier version's; the replayed one sends its own
				}
				record := rule.Record{Time: event.Time, Event: event.Name}
				_ = json.Unmarshal(event.Data, &record.Data) // what does not decode is unknown to the rule
				if t.found[t.spec.On] = true; !yield(record) {
					return
				}
			}
		}
	}
}

// merge interleaves readings and events by time, readings first.
func merge(readings, events iter.Seq[rule.Record]) iter.Seq[rule.Record] {
	return func(yield func(rule.Record) bool) {
		next, stop := iter.Pull(events)
		defer stop()
		event, more := next()
		for reading := range readings {
			for ; more && event.Time.Before(reading.Time); event, more = next() {
				if !yield(event) {
					return
				}
			}
			if !yield(reading) {
				return
			}
		}
		for more && yield(event) {
			event, more = next()
		}
	}
}
