// Package feed shares one capture of a camera or screen among all who want its
// frames. The capture starts on demand, stops when idle, and after a failure
// starts again with the next request.
package feed

import (
	"context"
	"errors"
	"sync"
	"time"

	"tendril/nodeproto"
)

const (
	// Linger is how long a capture outlives the last request, so that a series
	// of pictures pays for one start.
	Linger = 3 * time.Second
	// Patience is how long a capture may keep a request waiting. It allows for
	// the gap between a network camera's keyframes.
	Patience = 15 * time.Second
	// MaxWaiting is how many requests may wait at once.
	MaxWaiting = 64
)

var (
	errIdle   = errors.New("the capture is idle")
	errClosed = nodeproto.Fail(nodeproto.CodeUnavailable, "the device is closed")
	errSilent = nodeproto.Fail(nodeproto.CodeUnavailable, "the device gave no picture within %v", Patience)
)

// Source captures frames until ctx ends or it fails, and says why it stopped.
// It lets go of the hardware before it returns.
type Source func(ctx context.Context, sink Sink) error

// Sink is a [Source]'s side of a feed.
type Sink interface {
	// Send offers a frame. It neither blocks nor keeps frame.Data, so a source
	// that streams should send every frame, and let none grow stale in a buffer.
	Send(frame Frame)
	// Wanted blocks until someone waits for a frame, for a source that fetches
	// them one by one. It fails only when the capture ends.
	Wanted() error
	// KeyWanted reports whether someone can use nothing but a keyframe.
	KeyWanted() bool
}

// Feed runs at most one capture of a source at a time.
type Feed struct {
	source Source
	linger time.Duration
	ctx    context.Context
	close  context.CancelCauseFunc

	mu     sync.Mutex
	latest *capture
}

// New returns an idle feed.
func New(source Source) *Feed { return newFeed(source, Linger) }

// Derived is [New] for a source that draws on another feed. It stops as soon as
// it is idle, and leaves the lingering to that one.
func Derived(source Source) *Feed { return newFeed(source, 0) }

func newFeed(source Source, linger time.Duration) *Feed {
	ctx, cancel := context.WithCancelCause(context.Background())
	return &Feed{source: source, linger: linger, ctx: ctx, close: cancel}
}

// Next returns the first frame that was taken after the call and can be decoded
// alone. Its data is shared with other callers, and must not be changed.
func (f *Feed) Next(ctx context.Context) (Frame, error) {
	frame, warm, err := f.await(ctx)
	if err != nil && warm && ctx.Err() == nil && !errors.Is(err, errSilent) {
		// What broke was an old connection. A new one may well work.
		frame, _, err = f.await(ctx)
	}
	return frame, err
}

// await also reports whether the capture that it joined had worked before.
func (f *Feed) await(ctx context.Context) (frame Frame, warm bool, err error) {
	arrival := make(chan Frame, 1)
	c, warm, err := f.join(arrival)
	if err != nil {
		return Frame{}, false, err
	}
	defer c.leave(arrival)
	select {
	case frame = <-arrival:
		return frame, warm, nil
	case <-ctx.Done():
		return Frame{}, warm, ctx.Err()
	case <-c.ctx.Done():
		if len(arrival) > 0 { // the last frame came just before the end
			return <-arrival, warm, nil
		}
		return Frame{}, warm, context.Cause(c.ctx)
	}
}

func (f *Feed) join(arrival chan Frame) (c *capture, warm bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if c, err = f.running(); err != nil {
		return nil, false, err
	}
	if len(c.waiting) >= MaxWaiting {
		return nil, false, nodeproto.Refuse(nodeproto.CodeBusy, "%d requests are already waiting for this device", MaxWaiting)
	}
	c.waiting[arrival] = time.Now()
	c.joined()
	return c, c.warm, nil
}

func (f *Feed) running() (*capture, error) {
	if f.ctx.Err() != nil {
		return nil, errClosed
	}
	if f.latest == nil || f.latest.ctx.Err() != nil {
		f.latest = f.start(f.latest)
	}
	return f.latest, nil
}

func (f *Feed) start(previous *capture) *capture {
	c := &capture{
		mu: &f.mu, linger: f.linger, waiting: map[chan Frame]time.Time{}, taps: map[*Tap]struct{}{},
		wake: make(chan struct{}, 1), done: make(chan struct{}),
	}
	c.ctx, c.stop = context.WithCancelCause(f.ctx)
	c.alarm = time.AfterFunc(Patience, c.expire)
	go func() {
		defer close(c.done)
		if previous != nil {
			<-previous.done // a device can be held only once
		}
		if c.ctx.Err() == nil {
			c.stop(f.source(c.ctx, c))
		}
	}()
	return c
}

// Close ends the capture and waits until the source has let go of the hardware.
func (f *Feed) Close() {
	f.mu.Lock()
	f.close(errClosed)
	c := f.latest
	f.mu.Unlock()
	if c != nil {
		<-c.done
	}
}
