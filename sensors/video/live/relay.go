package live

import (
	"context"

	"tendril/nodeproto"
	"tendril/sensors/video/feed"
)

// What may be on its way to a viewer. It is enough for a long round trip, and
// too little to fill the buffers in between with old pictures.
const (
	maxInFlight      = 16
	maxBytesInFlight = 256 << 10
)

// relay sends pictures down the pipe, and calls begun after the first.
func (v *viewer) relay(ctx context.Context, formats []nodeproto.LiveFormat, begun func()) error {
	tap, frame, err := v.renditions.Open(ctx, formats)
	if err != nil {
		return err
	}
	defer tap.Close()
	for first := true; err == nil; first = false {
		if len(frame.Data) > nodeproto.MaxLivePicture {
			return nodeproto.Fail(nodeproto.CodeTooLarge, "a frame is %d bytes, and the limit for live video is %d; use the camera's smaller stream",
				len(frame.Data), nodeproto.MaxLivePicture)
		}
		v.send(nodeproto.NewLiveFrame(kind(frame), frame.Data))
		if first {
			begun()
		}
		v.window.sent(ctx, len(frame.Data))
		frame, err = tap.Next(ctx)
	}
	return err
}

func kind(frame feed.Frame) nodeproto.LiveKind {
	switch {
	case frame.Codec == feed.MJPEG:
		return nodeproto.LiveKindJPEG
	case frame.Delta:
		return nodeproto.LiveKindDelta
	default:
		return nodeproto.LiveKindKey
	}
}

// window counts the pictures that the viewer has yet to confirm.
type window struct {
	receipts chan struct{}
	sizes    []int // the sender's own, oldest first
	bytes    int
}

func newWindow() window { return window{receipts: make(chan struct{}, maxInFlight)} }

// sent returns once there is room for another picture, or ctx ends.
func (w *window) sent(ctx context.Context, size int) {
	w.sizes, w.bytes = append(w.sizes, size), w.bytes+size
	for len(w.sizes) >= maxInFlight || w.bytes >= maxBytesInFlight {
		select {
		case <-w.receipts:
			w.sizes, w.bytes = w.sizes[1:], w.bytes-w.sizes[0]
		case <-ctx.Done():
			return
		}
	}
}

func (w *window) received() {
	select {
	case w.receipts <- struct{}{}:
	default: // more than were sent
	}
}
