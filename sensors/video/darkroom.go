package video

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"tendril/internal/picture"
	"tendril/nodeproto"
	"tendril/sensors/video/feed"
)

// maxQueued is how many different pictures may be in the making.
const maxQueued = 32

// darkroom turns frames into pictures one at a time, which bounds the memory
// that a burst of snaps takes. Snaps that want the same picture share the work.
type darkroom struct {
	same   singleflight.Group
	one    sync.Mutex
	queued atomic.Int32
}

func (d *darkroom) develop(ctx context.Context, frame feed.Frame, maxWidth int, quality float64) (picture.Picture, error) {
	result := d.same.DoChan(fmt.Sprintf("%p %d %v", frame.Data, maxWidth, quality), func() (any, error) {
		// Others may be waiting for this picture when the first caller gives up.
		return inTurn(d, func() (picture.Picture, error) { return frame.Picture(context.WithoutCancel(ctx), maxWidth, quality) })
	})
	select {
	case r := <-result:
		return r.Val.(picture.Picture), r.Err
	case <-ctx.Done():
		return picture.Picture{}, ctx.Err()
	}
}

func inTurn[T any](d *darkroom, work func() (T, error)) (none T, _ error) {
	defer d.queued.Add(-1)
	if d.queued.Add(1) > maxQueued {
		return none, nodeproto.Refuse(nodeproto.CodeBusy, "the device is already making %d pictures", maxQueued)
	}
	d.one.Lock()
	defer d.one.Unlock()
	return work()
}
