package feed

import (
	"context"
	"time"
)

// What a tap holds for a reader that is behind. It always has room for one frame.
const (
	maxLiveFrames, maxLiveBytes = 30, 8 << 20
	maxKeptFrames, maxKeptBytes = 300, 64 << 20
)

// TapOptions say how a tap is fed.
type TapOptions struct {
	// Every is how often a source that fetches frames one by one should do so.
	Every time.Duration
	// Keep is for recording. Without it a keyframe replaces all unread frames.
	Keep bool
}

// Tap is one reader's queue of a capture's frames. It never holds up the capture:
// when full it skips to the next keyframe, so what it gives can always be decoded.
type Tap struct {
	TapOptions
	capture *capture
	ready   chan struct{}

	// The feed's lock guards these.
	frames []Frame
	bytes  int
	synced bool // it has missed nothing since a keyframe
}

// Tap keeps a capture running until the tap is closed.
func (f *Feed) Tap(opts TapOptions) (*Tap, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	c, err := f.running()
	if err != nil {
		return nil, err
	}
	t := &Tap{TapOptions: opts, capture: c, ready: make(chan struct{}, 1)}
	c.taps[t] = struct{}{}
	c.joined()
	return t, nil
}

func (t *Tap) put(frame Frame) {
	maxFrames, maxBytes := maxLiveFrames, maxLiveBytes
	if t.Keep {
		maxFrames, maxBytes = maxKeptFrames, maxKeptBytes
	} else if !frame.Delta {
		t.empty()
	}
	full := len(t.frames) >= maxFrames || len(t.frames) > 0 && t.bytes+len(frame.Data) > maxBytes
	if t.synced = !full && (t.synced || !frame.Delta); t.synced {
		t.frames, t.bytes = append(t.frames, frame), t.bytes+len(frame.Data)
		signal(t.ready)
	}
}

func (t *Tap) empty() { t.frames, t.bytes = nil, 0 }

// Next returns the next frame, whose data must not be changed, or says why the
// capture ended.
func (t *Tap) Next(ctx context.Context) (Frame, error) {
	for ctx.Err() == nil {
		ended := context.Cause(t.capture.ctx)
		if frame, ok := t.take(); ok {
			return frame, nil
		} else if ended != nil {
			return Frame{}, ended
		}
		select {
		case <-t.ready:
		case <-ctx.Done():
		case <-t.capture.ctx.Done():
		}
	}
	return Frame{}, context.Cause(ctx)
}

func (t *Tap) take() (frame Frame, ok bool) {
	t.capture.mu.Lock()
	defer t.capture.mu.Unlock()
	if len(t.frames) == 0 {
		return Frame{}, false
	}
	frame, t.frames[0] = t.frames[0], Frame{}
	t.frames, t.bytes = t.frames[1:], t.bytes-len(frame.Data)
	return frame, true
}

// Resync drops all frames up to the next keyframe, which it asks for.
func (t *Tap) Resync() {
	t.capture.mu.Lock()
	defer t.capture.mu.Unlock()
	t.empty()
	t.synced = false
}

// Close lets the capture stop if nobody else wants it.
func (t *Tap) Close() {
	t.capture.mu.Lock()
	defer t.capture.mu.Unlock()
	delete(t.capture.taps, t)
	t.empty()
	t.capture.rearm()
}
