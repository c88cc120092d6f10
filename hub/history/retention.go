package history

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"tendril/internal/store"
)

// Retention is the config's history section: how long each thing is kept.
type Retention struct {
	Events  Life `json:"events"`
	Raw     Life `json:"raw"`
	Minutes Life `json:"minutes"`
	Hours   Life `json:"hours"`
}

// DefaultRetention holds where the config is silent.
func DefaultRetention() Retention {
	return Retention{Events: Life(90 * day), Raw: Life(7 * day), Minutes: Life(90 * day), Hours: Life(2 * year)}
}

// Life is how long something is kept: a period of an hour or more, or "forever". A shorter
// one must be in seconds, so that nobody who means six months by "6m" loses everything.
type Life time.Duration

// Forever is the longest life.
const Forever = Life(maxPeriod)

// Ends is false of [Forever], and of a life that was never set.
func (l Life) Ends() bool { return l != 0 && l != Forever }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (l *Life) UnmarshalText(text []byte) error {
	period, err := ParsePeriod(string(text))
	if strings.EqualFold(string(text), "forever") {
		period, err = maxPeriod, nil
	} else if err == nil && period < time.Hour && (period < time.Minute || !inSeconds(string(text))) {
		err = errors.New(`the shortest is 1h, or 60s if written in seconds ("m" is minutes, not months); to keep everything, write "forever"`)
	}
	*l = Life(period)
	return err
}

func inSeconds(period string) bool { return strings.TrimLeft(period, "0123456789") == "s" }

// Round is how often to look for what has outlived any of lives: hourly, unless one is shorter.
func Round(lives ...Life) time.Duration {
	round := tidyEvery
	for _, life := range lives {
		if life.Ends() && time.Duration(life) < tidyEvery {
			round = min(round, time.Duration(life)/4)
		}
	}
	return round
}

// cutoffs are the dates before which things have expired.
type cutoffs struct {
	now, events time.Time
	readings    [tierCount]time.Time
	// maxSize, if not zero, moves them up as far as it takes.
	maxSize int64
}

func (r Retention) cutoffs(m meter, now time.Time) cutoffs {
	// A coarser tier is what a query falls back on, so it never goes first.
	return cutoffs{now: now, events: m.cutoff(r.Events, now), readings: [...]time.Time{
		m.cutoff(r.Raw, now), m.cutoff(max(r.Raw, r.Minutes), now), m.cutoff(max(r.Raw, r.Minutes, r.Hours), now),
	}}
}

// maxShifts is how many jumps of the clock and pauses of the hub are remembered.
const maxShifts = 256

// meter counts the time for which the hub has run. Nothing expires until it is
// old by that count as well as by the date, so a wrong clock cannot wipe history.
type meter struct {
	Format int           `json:"format"`
	Ran    time.Duration `json:"ran"`
	Shifts []shift       `json:"shifts"`
}

// shift is a point at which the date and the count came apart.
type shift struct {
	Ran  time.Duration `json:"ran"`
	Date time.Time     `json:"date"`
}

// dateAt is what the clock showed when the hub had run for so long, or zero if it had not begun.
func (m meter) dateAt(ran time.Duration) time.Time {
	for _, s := range slices.Backward(m.Shifts) {
		if s.Ran <= ran {
			return s.Date.Add(ran - s.Ran)
		}
	}
	return time.Time{}
}

func (m meter) cutoff(life Life, now time.Time) time.Time {
	return slices.MinFunc([]time.Time{now.Add(-time.Duration(life)), m.dateAt(m.Ran - time.Duration(life))}, time.Time.Compare)
}

func (m *meter) advance(ran time.Duration, now time.Time) {
	m.Ran += ran
	if now.Sub(m.dateAt(m.Ran)).Abs() > tidyEvery {
		m.Shifts = append(m.Shifts, shift{m.Ran, now.UTC()})
	}
	if len(m.Shifts) > maxShifts {
		m.Shifts = slices.Delete(m.Shifts, 1, 2)
	}
}

func (s *Store) advanceMeter(ran time.Duration, now time.Time) (meter, error) {
	table := store.NewTable[meter](s.db, "history")
	m, found, err := table.Get("meter")
	if err != nil {
		return m, err
	} else if found && m.Format != format {
		return m, fmt.Errorf("the history has format %d and this program reads %d: it was written by a newer Tendril", m.Format, format)
	}
	m.Format = format
	m.advance(ran, now)
	return m, table.Put("meter", m)
}
