package history

import (
	"time"

	"tendril/nodeproto"
)

// maxSkew is how far a node's clock may be ahead of the hub's.
const maxSkew = time.Minute

// No clock that is right shows a date outside these.
var (
	dawn = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	dusk = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
)

// dater gives a batch's records dates that are possible.
type dater struct {
	run        nodeproto.Run
	now, limit time.Time
}

// newDater moves a run whose last record has an impossible date so that it ends
// now, which keeps its order and spacing.
func newDater(run nodeproto.Run, last nodeproto.Clock, now time.Time) dater {
	d := dater{run: run, now: time.UnixMilli(now.UnixMilli()).UTC(), limit: now.Add(maxSkew)}
	if now.Before(dawn) {
		d.limit = dusk // it is the hub that does not know the date
	}
	if !d.possible(run.Time(last)) {
		d.run.Zero, d.run.Estimated = now.UnixMilli()-int64(last), true
	}
	return d
}

func (d dater) possible(t time.Time) bool { return !t.Before(dawn) && !t.After(d.limit) }

func (d dater) date(clock nodeproto.Clock) (t time.Time, estimated bool) {
	if t = d.run.Time(clock); d.possible(t) {
		return t, d.run.Estimated
	}
	return d.now, true
}
