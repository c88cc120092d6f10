// Package video turns a source of frames into pictures, clips and live video.
// Cameras and screens differ only in their source.
//
//	source -> feed -+-> pictures
//	                +-> clips
//	                +-> rendition (H.264 or JPEG) -> live, once for each viewer
package video

import (
	"context"
	"fmt"
	"io"

	"golang.org/x/sync/semaphore"

	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/video/feed"
	"tendril/sensors/video/live"
	"tendril/sensors/video/rendition"
)

// What one device serves at once.
const (
	MaxViewers = 8
	MaxClips   = 2
)

// Video is safe for concurrent use. All its users share one capture.
type Video struct {
	feed           *feed.Feed
	renditions     *rendition.Set
	side           int
	viewers, clips *semaphore.Weighted
	darkroom
}

// New returns a Video that does nothing until it is asked. Video that it has to
// encode is scaled down to side pixels on its longer side.
func New(source feed.Source, side int) *Video {
	f := feed.New(source)
	return &Video{
		feed: f, renditions: rendition.New(f, side), side: side,
		viewers: semaphore.NewWeighted(MaxViewers), clips: semaphore.NewWeighted(MaxClips),
	}
}

// Live serves one viewer, as a piped command.
func (v *Video) Live(ctx context.Context, req sensors.Request) (sensors.Reply, error) {
	if !v.viewers.TryAcquire(1) {
		return sensors.Reply{}, nodeproto.Refuse(nodeproto.CodeBusy, "the device already has %d viewers, which is its limit", MaxViewers)
	}
	defer v.viewers.Release(1)
	return sensors.Reply{}, req.Pipe(ctx, func(pipe io.ReadWriteCloser) error { return live.Serve(ctx, pipe, v.renditions) })
}

// Probe implements [sensors.Prober].
func (v *Video) Probe(ctx context.Context) (string, error) {
	return take(ctx, v.feed, func(frame feed.Frame) (string, error) {
		p, err := v.develop(ctx, frame, 0, 0)
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("%dx%d %s", p.Width, p.Height, frame.Codec), nil
	})
}

// Close returns once the hardware is free and the encoders have ended.
func (v *Video) Close() error {
	v.renditions.Close()
	v.feed.Close()
	return nil
}
