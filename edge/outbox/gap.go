package outbox

import (
	"encoding/json"
	"sync"
	"time"

	"tendril/internal/bootclock"
	"tendril/nodeproto"
)

// GapEvent reports records that were dropped for want of room.
const GapEvent = "outbox.gap"

// gapEvery is the least time between two gap events while the hub is away.
const gapEvery = time.Minute

// loss is the data of a gap event. From and To bound the dropped readings.
type loss struct {
	Readings int       `json:"readings"`
	Events   int       `json:"events,omitempty"`
	From     time.Time `json:"from,omitzero"`
	To       time.Time `json:"to,omitzero"`
}

// gap adds up losses until they are reported.
type gap struct {
	mu sync.Mutex
	loss
	reported time.Time
}

func (g *gap) add(readings, events int, from, to time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.Readings, g.Events = g.Readings+readings, g.Events+events
	if g.From.IsZero() {
		g.From = from
	}
	if to.After(g.To) {
		g.To = to
	}
}

// Lost counts events that never got as far as the outbox.
func (o *Outbox) Lost(events int) { o.gap.add(0, events, time.Time{}, time.Time{}) }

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
		o.gap.add(len(c.Records), 0, c.Time(clockOf(c.Records[0])), c.Time(clockOf(c.Records[len(c.Records)-1])))
	}
}

// shed drops the oldest readings once the outbox is over its limit: a tenth more
// than it must, so that gaps are few. It needs o.io.
func (o *Outbox) shed() error {
	excess := o.events.stored + o.readings.stored - o.limit
	if excess <= 0 {
		return nil
	}
	excess += o.limit / 10
	return o.readings.scan(func(c chunk, bytes int) (done, more bool) {
		if c.Stream == o.readings.acked.Stream {
			c.batch = c.After(o.readings.acked.Last)
		}
		o.lose(c)
		excess -= int64(bytes)
		return true, excess > 0
	})
}

// reportGap turns the losses so far into an event, if it is time. It needs o.io.
func (o *Outbox) reportGap(now bool) {
	if held, _ := o.events.load(); held > maxMemory {
		return // it would only be lost in its turn
	}
	o.gap.mu.Lock()
	lost := o.gap.loss
	due := lost != loss{} && (now || time.Since(o.gap.reported) >= gapEvery)
	if due {
		o.gap.loss, o.gap.reported = loss{}, time.Now()
	}
	o.gap.mu.Unlock()
	if due {
		o.log.Warn("the outbox dropped records for want of room", "readings", lost.Readings, "events", lost.Events)
		data, _ := json.Marshal(lost)
		o.report(Key{}, []nodeproto.Event{{Name: GapEvent, Clock: bootclock.Now(), Data: data}})
	}
}
