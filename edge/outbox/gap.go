package outbox

import (
	"encoding/json"
	"math"
	"sync"
	"time"

	"tendril/internal/bootclock"
	"tendril/internal/store"
	"tendril/nodeproto"
)

// GapEvent reports records that were dropped for want of room.
const GapEvent = "outbox.gap"

// loss is the data of a gap event. From and To bound the dropped readings.
type loss struct {
	Readings int       `json:"readings"`
	Events   int       `json:"events,omitempty"`
	From     time.Time `json:"from,omitzero"`
	To       time.Time `json:"to,omitzero"`
}

// gap adds up losses until the hub can be told.
type gap struct {
	mu sync.Mutex
	loss

	// Guarded by Outbox.io.
	table *store.Table[loss] // nil until the store has opened
	saved loss
}

const gapKey = "unreported"

// attach takes up what an earlier process did not get to report.
func (g *gap) attach(db *store.DB) (err error) {
	g.table = new(store.NewTable[loss](db, "gap"))
	g.saved, _, err = g.table.Get(gapKey)
	g.add(g.saved)
	return err
}

func (g *gap) save() error {
	g.mu.Lock()
	now := g.loss
	g.mu.Unlock()
	if now == g.saved || g.table == nil {
		return nil
	}
	err := g.table.Put(gapKey, now)
	if err == nil {
		g.saved = now
	}
	return err
}

func (g *gap) take() (lost loss) {
	g.mu.Lock()
	defer g.mu.Unlock()
	lost, g.loss = g.loss, loss{}
	return lost
}

func (g *gap) add(more loss) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.Readings, g.Events = g.Readings+more.Readings, g.Events+more.Events
	if g.From.IsZero() || !more.From.IsZero() && more.From.Before(g.From) {
		g.From = more.From
	}
	if more.To.After(g.To) {
		g.To = more.To
	}
}

// Lost counts events that never got as far as the outbox.
func (o *Outbox) Lost(events int) { o.gap.add(loss{Events: events}) }

func clockOf(record json.RawMessage) nodeproto.Clock {
	var stamped struct {
		Clock nodeproto.Clock `json:"clock"`
	}
	_ = json.Unmarshal(record, &stamped) // this package encoded it
	return stamped.Clock
}

// date fills in the date of a chunk that is not empty.
func (o *Outbox) date(c *chunk) {
	c.Zero, c.Estimated = o.clock.Resolve(c.Boot, clockOf(c.Records[len(c.Records)-1]).Sub(0))
}

func (o *Outbox) lose(c chunk) {
	if len(c.Records) > 0 {
		o.date(&c)
		o.gap.add(loss{Readings: len(c.Records), From: c.Time(clockOf(c.Records[0])), To: c.Time(clockOf(c.Records[len(c.Records)-1]))})
	}
}

// shed drops the oldest readings once the outbox is over its limit: a tenth more
// than it must, so that gaps are few. It needs o.io.
func (o *Outbox) shed() error {
	limit := o.limit.Load()
	excess := o.events.stored + o.readings.stored - limit
	if excess <= 0 {
		return nil
	}
	excess += limit / 10
	return o.readings.scan(func(c chunk, bytes int) (done, more bool) {
		o.lose(c)
		excess -= int64(bytes)
		return true, excess > 0
	})
}

// reportGap turns the losses so far into an event. Only a sender calls it, so an
// outage of any length gives one.
func (o *Outbox) reportGap() {
	o.io.Lock()
	defer o.io.Unlock()
	if !o.unused() {
		o.complain(o.open())
	}
	lost := o.gap.take()
	if lost == (loss{}) {
		return
	}
	data, _ := json.Marshal(lost)
	if !o.report(Key{}, []nodeproto.Event{{Name: GapEvent, Clock: bootclock.Now(), Data: data}}, math.MaxInt64) {
		o.gap.add(lost)
		return
	}
	o.log.Warn("the outbox dropped records for want of room", "readings", lost.Readings, "events", lost.Events)
	o.complain(o.gap.save())
}
