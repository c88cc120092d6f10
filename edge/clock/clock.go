// Package clock works out the date on a device that may have no battery and no NTP.
//
// Everything on a node is timed by the boot clock. The date is then one number:
// when that clock read zero. Learning it late dates all that came before.
package clock

import (
	"slices"
	"sync"
	"time"

	"tendril/internal/bootclock"
	"tendril/internal/statefile"
)

const (
	format = 1
	// remembered is how many boots' dates are kept, for records still in the outbox.
	remembered = 32
	// tolerance is the least change that moves the date, so that delays on the
	// link do not make it jitter.
	tolerance = 500
)

// System reads the system's date, and says whether it is known to be right.
type System func() (now time.Time, trusted bool)

// Boot is when one boot's clock read zero, in Unix milliseconds.
type Boot struct {
	ID   string `json:"id"`
	Zero int64  `json:"zero"`
}

// Clock is safe for concurrent use.
type Clock struct {
	path   string
	system System
	boot   string

	mu    sync.Mutex
	known []Boot // oldest first
	dirty bool
}

// Open reads the dates kept at path. The clock is usable even with an error.
func Open(path string, system System) (*Clock, error) {
	c := &Clock{path: path, system: system, boot: bootclock.ID()}
	err := statefile.Read(path, format, &c.known)
	c.Poll()
	return c, err
}

func zeroFor(now time.Time) int64 { return now.Add(-bootclock.Since()).UnixMilli() }

// Poll takes the system's date if that can be trusted, and reports whether the date moved.
func (c *Clock) Poll() bool {
	now, trusted := c.system()
	return trusted && c.learn(now)
}

// Hear takes the hub's date, unless the system has a better one, and reports
// whether the date moved.
func (c *Clock) Hear(hub time.Time) bool {
	if now, trusted := c.system(); trusted {
		return c.learn(now)
	}
	return !hub.IsZero() && c.learn(hub)
}

func (c *Clock) learn(now time.Time) bool {
	zero := zeroFor(now)
	c.mu.Lock()
	defer c.mu.Unlock()
	if old, ok := c.find(c.boot); ok && max(old-zero, zero-old) < tolerance {
		return false
	}
	c.known = append(slices.DeleteFunc(c.known, func(b Boot) bool { return b.ID == c.boot }), Boot{c.boot, zero})
	c.known, c.dirty = c.known[max(len(c.known)-remembered, 0):], true
	return true
}

func (c *Clock) find(id string) (zero int64, found bool) {
	for _, boot := range slices.Backward(c.known) {
		if boot.ID == id {
			return boot.Zero, true
		}
	}
	return 0, false
}

// Date returns the date when this boot's clock read since, or the zero time if
// the date is not known.
func (c *Clock) Date(since time.Duration) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if zero, ok := c.find(c.boot); ok {
		return time.UnixMilli(zero).Add(since)
	}
	return time.Time{}
}

// Stamp names this boot, with the system's word on its date, right or wrong.
func (c *Clock) Stamp() Boot {
	now, _ := c.system()
	return Boot{ID: c.boot, Zero: zeroFor(now)}
}

// Resolve dates a stamp under which records were made until its clock read last.
// For a boot that never learnt the date it estimates: the system's word if that
// is possible, or else the latest date that is.
func (c *Clock) Resolve(stamp Boot, last time.Duration) (zero int64, estimated bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if zero, ok := c.find(stamp.ID); ok {
		return zero, false
	}
	thisBoot, ok := c.find(c.boot)
	if !ok {
		return stamp.Zero, true
	}
	latest := thisBoot - last.Milliseconds()
	earliest := min(c.known[0].Zero, thisBoot-(365*24*time.Hour).Milliseconds())
	if earliest <= stamp.Zero && stamp.Zero <= latest {
		return stamp.Zero, true
	}
	return latest, true
}

// Save keeps the dates for later processes, if they have changed.
func (c *Clock) Save() error {
	c.mu.Lock()
	known, dirty := slices.Clone(c.known), c.dirty
	c.dirty = false
	c.mu.Unlock()
	if !dirty {
		return nil
	}
	err := statefile.Write(c.path, format, known)
	if err != nil {
		c.mu.Lock()
		c.dirty = true
		c.mu.Unlock()
	}
	return err
}
