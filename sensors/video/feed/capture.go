package feed

import (
	"bytes"
	"context"
	"sync"
	"time"
)

// capture is one run of a source, and the [Sink] that the source is given.
type capture struct {
	ctx    context.Context // its cause says why the capture ended
	stop   context.CancelCauseFunc
	wake   chan struct{} // signalled when a request or tap joins
	done   chan struct{} // closed once the source has returned
	linger time.Duration

	mu        *sync.Mutex              // the feed's; guards the rest
	waiting   map[chan Frame]time.Time // each request, and when it was made
	taps      map[*Tap]struct{}
	warm      bool      // a frame has been delivered
	fetched   time.Time // when Wanted last returned
	owedSince time.Time // since when the source has left someone waiting, even one who gave up
	alarm     *time.Timer
	deadline  time.Time
}

func (c *capture) Send(frame Frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	frame.At = time.Now()
	own := sync.OnceValue(func() Frame {
		frame.Data = bytes.Clone(frame.Data)
		return frame
	})
	delivered := false
	for arrival, since := range c.waiting {
		if !frame.Delta && !frame.Asked.Before(since) {
			arrival <- own()
			delete(c.waiting, arrival)
			delivered = true
		}
	}
	for t := range c.taps {
		t.put(own())
		delivered = true
	}
	if !c.needed() {
		c.owedSince = time.Time{}
	} else if delivered {
		c.owedSince = frame.At
	}
	if delivered {
		c.warm = true
		c.rearm()
	}
}

func (c *capture) Wanted() error {
	for c.ctx.Err() == nil {
		wait := c.untilWanted()
		if wait <= 0 {
			return nil
		}
		select {
		case <-time.After(wait):
		case <-c.wake:
		case <-c.ctx.Done():
		}
	}
	return c.ctx.Err()
}

func (c *capture) untilWanted() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	wait := time.Hour
	if len(c.waiting) > 0 {
		wait = 0
	}
	for t := range c.taps {
		wait = min(wait, time.Until(c.fetched.Add(t.Every)))
	}
	if wait <= 0 {
		c.fetched = time.Now()
	}
	return wait
}

func (c *capture) KeyWanted() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for t := range c.taps {
		// A reader that is behind must first make room.
		if !t.synced && len(t.frames) == 0 {
			return true
		}
	}
	return len(c.waiting) > 0
}

func (c *capture) needed() bool { return len(c.waiting)+len(c.taps) > 0 }

func (c *capture) joined() {
	if c.owedSince.IsZero() {
		c.owedSince = time.Now()
	}
	c.rearm()
	signal(c.wake)
}

func (c *capture) leave(arrival chan Frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.waiting, arrival)
	c.rearm()
}

// rearm sets the one alarm that ends a capture, be it stalled or idle.
func (c *capture) rearm() {
	c.deadline = time.Now().Add(c.linger)
	if c.needed() {
		c.deadline = c.owedSince.Add(Patience)
	}
	c.alarm.Reset(time.Until(c.deadline))
}

func (c *capture) expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case time.Now().Before(c.deadline): // rearmed while this call waited for the lock
	case c.needed():
		c.stop(errSilent)
	default:
		c.stop(errIdle)
	}
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
