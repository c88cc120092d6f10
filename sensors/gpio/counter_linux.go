package gpio

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/warthog618/go-gpiocdev"

	"tendril/nodeproto"
	"tendril/sensors"
)

// counter reports once in each window, however fast the pulses come.
type counter struct {
	input
	edge   gpiocdev.LineEdge
	window time.Duration
	total  atomic.Uint64 // it outlasts a replug
}

func (*counter) Fields() []nodeproto.Field {
	return []nodeproto.Field{{Name: "count", Type: nodeproto.Number}, {Name: "rate", Type: nodeproto.Number, Unit: "Hz"}}
}

func (c *counter) Watch(ctx context.Context, sink sensors.Sink) error {
	before, since := c.total.Load(), time.Now()
	// The kernel numbers the edges, so those that overflow its queue still count.
	var last uint32
	held, err := c.listen(c.edge, func(e gpiocdev.LineEvent) {
		c.total.Add(uint64(e.LineSeqno - last))
		last = e.LineSeqno
	})
	if err != nil {
		return err
	}
	defer held.Close()

	sink.Report(sensors.Values{"count": float64(before)})
	for window, check := time.Tick(c.window), time.Tick(checkEvery); ; {
		select {
		case <-window:
			total, now := c.total.Load(), time.Now()
			rate := float64(total-before) / now.Sub(since).Seconds()
			sink.Report(sensors.Values{"count": float64(total), "rate": math.Round(rate*1e6) / 1e6})
			before, since = total, now
		case <-check:
			if _, err := held.Value(); err != nil {
				return c.lost(err)
			}
		case <-ctx.Done():
			return nil
		}
	}
}
