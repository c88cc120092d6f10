// Package rendition turns a feed into the two forms that browsers show. Each
// form is made once however many watch it, and only while someone does.
package rendition

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"time"

	"tendril/nodeproto"
	"tendril/sensors/video/feed"
	"tendril/sensors/video/ffmpeg"
	"tendril/sensors/video/program"
)

const (
	// fetchEvery paces sources that have no rate of their own.
	fetchEvery = time.Second / 15
	keyWithin  = 2 * feed.Patience
)

// Set is the renditions of one feed.
type Set struct {
	from       *feed.Feed
	side       int
	h264, jpeg *feed.Feed
}

// New returns an idle set. What it encodes is scaled down to side pixels.
func New(from *feed.Feed, side int) *Set {
	s := &Set{from: from, side: side}
	s.h264, s.jpeg = feed.Derived(s.source(feed.H264)), feed.Derived(s.source(feed.MJPEG))
	return s
}

// Open taps the best of formats that the node can make, and returns its first
// frame, a keyframe in [feed.H264] or [feed.MJPEG].
func (s *Set) Open(ctx context.Context, formats []nodeproto.LiveFormat) (tap *feed.Tap, first feed.Frame, err error) {
	if slices.Contains(formats, nodeproto.LiveH264) {
		tap, first, err = open(ctx, s.h264)
		// Some builds of ffmpeg have no H.264 encoder.
		if !errors.Is(err, exec.ErrNotFound) && !errors.Is(err, program.ErrFailed) {
			return tap, first, err
		}
	}
	if tap, first, err = open(ctx, s.jpeg); errors.Is(err, exec.ErrNotFound) {
		err = nodeproto.Fail(nodeproto.CodeUnavailable,
			"ffmpeg is needed to convert this camera's video for this browser, and is not on the node's PATH; H.264 needs no converting if the dashboard is opened over HTTPS")
	}
	return tap, first, err
}

func open(ctx context.Context, from *feed.Feed) (*feed.Tap, feed.Frame, error) {
	tap, err := from.Tap(feed.TapOptions{})
	if err != nil {
		return nil, feed.Frame{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, keyWithin, nodeproto.Fail(nodeproto.CodeUnavailable, "the camera sent no keyframe within %v", keyWithin))
	defer cancel()
	first, err := tap.Next(ctx)
	if err != nil {
		tap.Close()
		return nil, feed.Frame{}, err
	}
	return tap, first, nil
}

func (s *Set) source(to feed.Codec) feed.Source {
	return func(ctx context.Context, sink feed.Sink) error {
		tap, err := s.from.Tap(feed.TapOptions{Every: fetchEvery})
		if err != nil {
			return err
		}
		defer tap.Close()
		next := Plain(changed(tap.Next, sink.KeyWanted), s.side)
		frame, err := next(ctx)
		if err != nil {
			return err
		}
		if frame.Codec != to && (to == feed.H264 || frame.Codec.NeedsDecoder()) {
			return ffmpeg.Encode(ctx, frame, next, to, s.side, sink)
		}
		for ; err == nil; frame, err = next(ctx) {
			if frame.Codec != to {
				if frame, err = asJPEG(ctx, frame, s.side); err != nil {
					break
				}
			}
			sink.Send(frame)
		}
		return err
	}
}

// Close ends the encoders.
func (s *Set) Close() {
	s.h264.Close()
	s.jpeg.Close()
}
