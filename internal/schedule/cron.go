// Package schedule knows when things are due by the calendar: cron lines, sunrise
// and sunset. It never reads a clock.
package schedule

import (
	"fmt"
	"strings"
	"time"

	"github.com/adhocore/gronx"
)

const maxLine = 200

var fieldNames = [...]string{"minute", "hour", "day of the month", "month", "day of the week"}

// Cron is a five-field cron line in a time zone.
//
// A line that names its hours runs once on the days when daylight saving
// changes: at the change if its time is skipped, and the first time round if its
// time repeats. One whose hour is "*" keeps its pace through both.
type Cron struct {
	line   string
	zone   *time.Location
	hourly bool
}

// ParseCron reads a line such as "30 6 * * mon-fri" or "@daily".
func ParseCron(line string, zone *time.Location) (*Cron, error) {
	if len(line) > maxLine {
		return nil, fmt.Errorf("the cron line is longer than %d characters", maxLine)
	}
	// The library puts a field for seconds first.
	fields, err := gronx.Segments(line)
	if err != nil || len(fields) != 6 || fields[0] != "0" || len(strings.Fields(line)) > 5 {
		return nil, fmt.Errorf(`%q is not a cron line; write minute, hour, day, month and weekday, as in "30 6 * * mon-fri"`, line)
	}
	reference := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	var checker gronx.SegmentChecker
	checker.SetRef(reference)
	for i, name := range fieldNames {
		// The library checks a list only as far as its first match.
		for item := range strings.SplitSeq(fields[i+1], ",") {
			if _, err := checker.CheckDue(item, i+1); err != nil {
				return nil, fmt.Errorf("%q is not a valid %s in the cron line %q", item, name, line)
			}
		}
	}
	c := &Cron{line: strings.Join(fields, " "), zone: zone, hourly: fields[2] == "*"}
	if c.Next(reference).IsZero() {
		return nil, fmt.Errorf("the cron line %q never comes due", line)
	}
	return c, nil
}

// Next returns the first run later than after, or the zero time if there is none.
func (c *Cron) Next(after time.Time) time.Time {
	// The search runs on clock faces, one stretch of constant offset at a time.
	for within := after.In(c.zone); ; {
		start, end := within.ZoneBounds()
		if !end.IsZero() && !end.After(within) {
			end = within.Add(24 * time.Hour) // ZoneBounds ends some leap years a day early
		}
		from := face(after, within)
		if !c.hourly && !start.IsZero() {
			last := start.Add(-time.Second)
			from = later(from, face(last, last)) // what the clock has shown already
		}
		due, err := gronx.NextTickAfter(c.line, from, false)
		switch {
		case err != nil:
			return time.Time{}
		case end.IsZero() || due.Before(face(end, within)):
			return due.Add(-offset(within)).In(c.zone)
		case !c.hourly && due.Before(face(end, end)):
			return end
		}
		after, within = end.Add(-time.Second), end
	}
}

// face is what a clock with like's offset shows at t, written as a time in UTC.
func face(t, like time.Time) time.Time { return t.UTC().Add(offset(like)) }

func offset(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
