package rendition

import (
	"bytes"
	"context"
	"time"

	"tendril/internal/picture"
	"tendril/nodeproto"
	"tendril/sensors/video/feed"
	"tendril/sensors/video/ffmpeg"
)

const (
	// heartbeat is how often a picture that does not change is sent again. A
	// browser takes a longer silence for a fault.
	heartbeat = 500 * time.Millisecond
	// maxDamaged is how many frames in a row may be no picture.
	maxDamaged = 3
	quality    = 0.7
)

// changed leaves out repeats, so that a screen at rest costs little to watch.
func changed(next ffmpeg.Frames, wanted func() bool) ffmpeg.Frames {
	var last feed.Frame
	return func(ctx context.Context) (feed.Frame, error) {
		for {
			frame, err := next(ctx)
			if err != nil || frame.Codec.NeedsDecoder() || frame.At.Sub(last.At) >= heartbeat || wanted() || !bytes.Equal(frame.Data, last.Data) {
				last = frame
				return frame, err
			}
		}
	}
}

// Plain turns picture files into upright JPEG, passing over a few damaged ones,
// and completes a webcam's JPEG.
func Plain(next ffmpeg.Frames, side int) ffmpeg.Frames {
	return func(ctx context.Context) (feed.Frame, error) {
		for attempt := 1; ; attempt++ {
			frame, err := next(ctx)
			switch {
			case err != nil:
			case frame.Codec == feed.Still, frame.Codec == feed.MJPEG && len(frame.Data) > nodeproto.MaxLivePicture/2:
				if frame, err = asJPEG(ctx, frame, side); picture.Damaged(err) && attempt < maxDamaged {
					continue
				}
			case frame.Codec == feed.MJPEG:
				frame.Data = picture.WithHuffmanTables(frame.Data)
			}
			return frame, err
		}
	}
}

func asJPEG(ctx context.Context, frame feed.Frame, side int) (feed.Frame, error) {
	p, err := frame.Picture(ctx, side, quality)
	return feed.Frame{Codec: feed.MJPEG, Data: p.JPEG, At: frame.At}, err
}
