// Package window sums up the recent past of one reading in constant memory.
//
// A reading counts as keeping its value until the next sample, so a sensor that
// reports only changes and one that is polled give the same answers.
package window

import "time"

// parts is how many slices a span is cut into. The past leaves a window one
// slice at a time, so a window reaches back by up to a slice more than its span.
const parts = 60

// Window is the last span of a reading. Its times are readings of a monotonic
// clock that starts at zero or later.
type Window struct {
	width time.Duration // of one slice
	at    time.Duration // how far the summaries reach

	value   float64
	known   bool
	changed time.Duration // when value or known last did

	ring   [parts]summary
	closed summary // of the whole ring
	open   summary // of the slice that at lies in
}

type summary struct {
	any       bool
	low, high float64
	area      float64 // value times seconds
	covered   time.Duration
	first     float64
	firstAt   time.Duration
}

// add extends s by a later stretch.
func (s *summary) add(next *summary) {
	switch {
	case !s.any:
		*s = *next
	case next.any:
		s.low, s.high = min(s.low, next.low), max(s.high, next.high)
		s.area += next.area
		s.covered += next.covered
	}
}

// New returns an empty window.
func New(span time.Duration) *Window { return &Window{width: (span + parts - 1) / parts} }

// Set gives the reading's value from now on, or says that it has none.
func (w *Window) Set(now time.Duration, value float64, known bool) {
	w.advance(now)
	if value != w.value || known != w.known {
		w.value, w.known, w.changed = value, known, w.at
	}
	w.extend(w.at)
}

func (w *Window) advance(now time.Duration) {
	if now <= w.at {
		return
	}
	// After a long silence, only the last turn of the ring matters.
	w.at = max(w.at, now-(parts+2)*w.width)
	if end := w.sliceEnd(); end <= now {
		for ; end <= now; end += w.width {
			w.extend(end)
			w.ring[end/w.width%parts], w.open = w.open, summary{}
		}
		w.closed = summary{}
		oldest := int(end / w.width % parts)
		for i := range parts {
			w.closed.add(&w.ring[(oldest+i)%parts])
		}
	}
	w.extend(now)
}

func (w *Window) sliceEnd() time.Duration { return w.at - w.at%w.width + w.width }

// extend carries the current value forward within the open slice.
func (w *Window) extend(until time.Duration) {
	if length := until - w.at; w.known {
		w.open.add(&summary{any: true, low: w.value, high: w.value, area: w.value * length.Seconds(),
			covered: length, first: w.value, firstAt: w.at})
	}
	w.at = until
}

// Stats describe a window. Stretches without a value are left out.
type Stats struct {
	// Mean is weighted by time.
	Mean, Min, Max float64
	// Rate is the change per second from the oldest value to the newest. Over a
	// short time that is mostly noise, so HasRate waits for half the span.
	Rate    float64
	HasRate bool
}

// Stats returns the window as of now, unless the reading has no value now.
func (w *Window) Stats(now time.Duration) (Stats, bool) {
	if !w.known {
		return Stats{}, false
	}
	w.advance(now)
	all := w.closed
	all.add(&w.open)
	stats := Stats{Mean: w.value, Min: all.low, Max: all.high}
	if all.covered > 0 {
		// Rounding must not lift the mean of a steady 30 above 30.
		stats.Mean = max(all.low, min(all.high, all.area/all.covered.Seconds()))
	}
	if elapsed := w.at - all.firstAt; elapsed >= parts/2*w.width {
		stats.Rate, stats.HasRate = (w.value-all.first)/elapsed.Seconds(), true
	}
	return stats, true
}

// Next returns when to look at the stats again if no sample comes. Once the
// reading has been steady for the whole span they stay as they are.
func (w *Window) Next() (time.Duration, bool) {
	return w.sliceEnd(), w.known && w.at <= w.changed+(parts+1)*w.width
}
