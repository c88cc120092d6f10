package edge

import (
	"context"
	"time"

	"tendril/edge/control"
	"tendril/internal/bootclock"
)

// listen serves `tendril-edge emit`, as soon as the disk has room for the socket.
func (h *host) listen(ctx context.Context) {
	for warned := false; ctx.Err() == nil; {
		if listener, err := control.Listen(h.Home); err == nil {
			control.Serve(ctx, listener, h.emit)
			_ = listener.Close()
		} else if !warned {
			warned = true
			h.Log.Warn("cannot take events from emit yet", "error", err)
		}
		select {
		case <-time.After(tendEvery):
		case <-ctx.Done():
		}
	}
}

// emit lets the reflexes act on events, and then stores them one by one.
func (h *host) emit(request control.Request) error {
	for i, event := range request.Events {
		if err := event.Validate(); err != nil {
			return err
		}
		request.Events[i].Clock = bootclock.Now()
	}
	if request.Key.Name != "" {
		request.Key.Name = "emit " + request.Key.Name
	}
	unseen := h.outbox.Unseen(request.Key, request.Events)
	h.changing.RLock()
	for _, event := range unseen {
		h.running.Hear(event)
	}
	h.changing.RUnlock()
	return h.outbox.Accept(request.Key, request.Events)
}
