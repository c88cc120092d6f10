package schedule

import "time"

const (
	// Grace is how late a run may start, after a suspend or a jump of the clock.
	Grace = 10 * time.Minute
	// maxRewind is the longest that a job waits for a clock that was set back.
	maxRewind = 48 * time.Hour
)

// Cursor is how far a job has got. Stored, it keeps the job from running twice
// after a restart.
type Cursor struct {
	// Done is the time up to which nothing is owed.
	Done time.Time `json:"done,omitzero"`
	// Ahead is what Done was before the clock went back by days. One of the two
	// dates is wrong, so the job goes on by the new one and remembers the old.
	Ahead time.Time `json:"ahead,omitzero"`
}

// Skip gives up every run until t.
func (c *Cursor) Skip(t time.Time) { c.Done = later(c.Done, t) }

// Take reports whether a run of cron is due, and if so counts it as done.
// Several runs that were missed count as one.
func (c *Cursor) Take(cron *Cron, now time.Time) bool {
	switch {
	case c.Done.Sub(now) > maxRewind:
		c.Done, c.Ahead = now, c.Done
	case !c.Ahead.IsZero() && c.Ahead.Sub(now) <= maxRewind:
		c.Done, c.Ahead = later(c.Done, c.Ahead), time.Time{}
	}
	next := cron.Next(later(c.Done, now.Add(-Grace)))
	if next.IsZero() || next.After(now) {
		return false
	}
	c.Done = now
	return true
}
