package companion

import (
	"context"
	"io"
	"time"

	"tendril/hub/proxy"
	"tendril/internal/bootclock"
	"tendril/nodeproto"
)

const (
	// maxCalls is how many commands a phone runs at once, live streams included.
	maxCalls = 16
	// maxMedia is the largest file that a command may return.
	maxMedia = 32 << 20
	// maxUnrelayed is how many live frames may wait for a viewer. A page keeps far below it.
	maxUnrelayed = 64
	// stopWithin is how long a page has to say that it has stopped a call.
	stopWithin = 800 * time.Millisecond
)

var errHidden = nodeproto.Refuse(nodeproto.CodeUnavailable, "the companion is in the background: its page must be on the phone's screen, and the phone unlocked")

// call is a command that the page has been sent.
type call struct {
	id     uint32
	abort  context.CancelCauseFunc
	live   chan nodeproto.LiveFrame // nil unless the command is piped
	media  []byte                   // only the goroutine that listens uses it
	answer chan answer
}

// run implements [proxy.Peer].
func (s *session) run(ctx context.Context, req proxy.Request) (proxy.Reply, error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	a, c := abilityFor(req.Action), &call{abort: abort, answer: make(chan answer, 1)}
	if req.Piped {
		c.live = make(chan nodeproto.LiveFrame, maxUnrelayed)
	}
	now, err := s.begin(a, c)
	if err != nil {
		return proxy.Reply{}, err
	}
	defer s.forget(c)
	// A frozen page reads its calls when it thaws, and must know which are stale by then.
	order := toPage{Type: "call", ID: c.id, Ability: a.id, Command: req.Name, Args: req.Raw, StartBy: now.Add(time.Until(req.StartBy))}
	if ctx.Err() != nil || !s.send(ctx, order.frame()) {
		return proxy.Reply{}, nodeproto.Refuse(nodeproto.CodeCancelled, "%s was not sent", req.Name)
	}
	left := make(chan struct{})
	if req.Piped {
		go c.toViewer(ctx, req.Pipe)
		go func() {
			s.fromViewer(ctx, c.id, req.Pipe)
			close(left)
		}()
	}

	select {
	case got := <-c.answer:
		return got.reply(a, req.Spec)
	case <-left:
		if ctx.Err() == nil { // a viewer who leaves is a normal end
			s.cancel(c)
			return proxy.Reply{}, nil
		}
	case <-ctx.Done():
	}
	switch got, heard := s.cancel(c); {
	case req.Changes && heard:
		return got.reply(a, req.Spec)
	case req.Changes:
		return proxy.Reply{}, nodeproto.Lose(nodeproto.CodeCancelled, "%s may or may not have run", req.Name)
	default:
		cause := nodeproto.AsError(context.Cause(ctx))
		return proxy.Reply{}, nodeproto.Fail(cause.Code, "%s", cause.Message)
	}
}

// begin gives c its id, and returns the time on the page's clock.
func (s *session) begin(a *ability, c *call) (nodeproto.Clock, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.hidden && !a.background: // a hidden page may be frozen, and unable to say so
		return 0, errHidden
	case len(s.calls) >= maxCalls:
		return 0, nodeproto.Refuse(nodeproto.CodeBusy, "the phone is already running %d commands, which is its limit", maxCalls)
	}
	s.lastID++
	c.id, s.calls[s.lastID] = s.lastID, c
	return bootclock.Now() + s.offset, nil
}

// find returns nil for a call that has ended, whose last frames may still be on their way.
func (s *session) find(id uint32) *call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[id]
}

func (s *session) forget(c *call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.calls, c.id)
}

// cancel stops c, and returns its answer if that comes soon.
func (s *session) cancel(c *call) (got answer, heard bool) {
	ctx, cancel := context.WithTimeout(context.Background(), stopWithin)
	defer cancel()
	if !s.send(ctx, toPage{Type: "cancel", ID: c.id}.frame()) {
		_ = s.ws.CloseNow() // a page stops everything when its connection ends
	}
	select {
	case got = <-c.answer:
		return got, true
	case <-ctx.Done():
		return got, false
	}
}

// take is given the body of a binary frame. It does not block.
func (c *call) take(body []byte) {
	switch {
	case c.live != nil:
		select {
		case c.live <- body:
		default:
			c.abort(nodeproto.Fail(nodeproto.CodeTransfer, "the phone sends pictures faster than the viewer takes them"))
		}
	case len(c.media) <= maxMedia:
		if c.media = append(c.media, body...); len(c.media) > maxMedia {
			c.abort(errTooLarge)
		}
	}
}

// end is given the result. It ignores a second one.
func (c *call) end(result fromPage) {
	select {
	case c.answer <- answer{result, c.media}:
	default:
	}
}

func (c *call) toViewer(ctx context.Context, pipe io.Writer) {
	for {
		select {
		case f := <-c.live:
			_ = nodeproto.WriteLive(pipe, f) // if the pipe has closed, its reader ends the call
		case <-ctx.Done():
			return
		}
	}
}

func (s *session) fromViewer(ctx context.Context, id uint32, pipe io.Reader) {
	for {
		f, err := nodeproto.ReadLive(pipe, nodeproto.MaxLiveSignal)
		if err != nil || !s.send(ctx, binaryFrame(id, f)) {
			return
		}
	}
}
