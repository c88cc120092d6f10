package feed

import (
	"bytes"
	"context"
	"sync"
	"time"
)

// capture is one run of a source, and the [Sink] that the source is given.
type capture struct {
	ctx  context.Context // its cause says why the capture ended
	stop context.CancelCauseFunc
	wake chan struct{} // signalled when a request joins
	done chan struct{} // closed once the source has returned

	mu        *sync.Mutex              // the feed's; guards the rest
	waiting   map[chan Frame]time.Time // each request, and when it was made
	warm      bool                     // a frame has been delivered
	owedSince time.Time                // the first request that the source has not answered, even one that gave up
	alarm     *time.Timer
	deadline  time.Time
}

func (c *capture) Send(frame Frame) {
	if frame.Delta {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	copied := false
	for arrival, since := range c.waiting {
		if frame.Asked.Before(since) {
			continue
		}
		if !copied {
			frame.Data, copied = bytes.Clone(frame.Data), true
		}
		arrival <- frame
		delete(c.waiting, arrival)
	}
	if len(c.waiting) == 0 {
		c.owedSince = time.Time{}
	} else if copied {
		c.owedSince = time.Now()
	}
	if copied {
		c.warm = true
		c.rearm()
	}
}

func (c *capture) Wanted() error {
	for c.ctx.Err() == nil {
		c.mu.Lock()
		wanted := len(c.waiting) > 0
		c.mu.Unlock()
		if wanted {
			return nil
		}
		select {
		case <-c.wake:
		case <-c.ctx.Done():
		}
	}
	return c.ctx.Err()
}

func (c *capture) leave(arrival chan Frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.waiting, arrival)
	c.rearm()
}

// rearm sets the one alarm that ends a capture, be it stalled or idle.
func (c *capture) rearm() {
	c.deadline = time.Now().Add(Linger)
	if len(c.waiting) > 0 {
		c.deadline = c.owedSince.Add(Patience)
	}
	c.alarm.Reset(time.Until(c.deadline))
}

func (c *capture) expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case time.Now().Before(c.deadline): // rearmed while this call waited for the lock
	case len(c.waiting) > 0:
		c.stop(errSilent)
	default:
		c.stop(errIdle)
	}
}
