package camera

import (
	"context"
	"errors"
	"time"

	"tendril/internal/picture"
	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/camera/feed"
)

const (
	maxDelayMs = 10_000
	// One bad frame does not make a bad camera: USB drops packets, and a file
	// may be read while it is being written.
	attempts   = 3
	retryPause = 50 * time.Millisecond
)

// snapshot is the data of a reply to camera.snap.
type snapshot struct {
	Format string `json:"format"`
	Width  int    `json:"width"`
	Height int    `json:"height"`
}

func (c *camera) snap(ctx context.Context, args nodeproto.CameraSnapArgs, _ sensors.Request) (sensors.Reply, error) {
	if err := checkArgs(args); err != nil {
		return sensors.Reply{}, err
	}
	if err := pause(ctx, time.Duration(args.DelayMs)*time.Millisecond); err != nil {
		return sensors.Reply{}, err
	}
	p, err := take(ctx, c.feed, func(frame feed.Frame) (picture.Picture, error) {
		return c.develop(ctx, frame, args.MaxWidth, args.Quality)
	})
	if errors.Is(err, picture.ErrTooLarge) {
		return sensors.Reply{}, nodeproto.Fail(nodeproto.CodeTooLarge, "%v", err)
	} else if err != nil {
		return sensors.Reply{}, err
	}
	return sensors.Reply{Data: snapshot{"jpg", p.Width, p.Height}, Media: p.JPEG, MediaType: "image/jpeg"}, nil
}

func checkArgs(args nodeproto.CameraSnapArgs) error {
	switch {
	case args.MaxWidth < 0:
		return nodeproto.Refuse(nodeproto.CodeBadArgs, "maxWidth is %d; it must be a positive number of pixels", args.MaxWidth)
	case args.Quality < 0 || args.Quality > 1:
		return nodeproto.Refuse(nodeproto.CodeBadArgs, "quality is %v; it must be from 0 to 1, as in 0.8", args.Quality)
	case args.DelayMs < 0 || args.DelayMs > maxDelayMs:
		return nodeproto.Refuse(nodeproto.CodeBadArgs, "delayMs is %d; it must be from 0 to %d", args.DelayMs, maxDelayMs)
	default:
		return nil
	}
}

// take decodes a fresh frame, and tries another if that one is damaged.
func take[T any](ctx context.Context, from *feed.Feed, decode func(feed.Frame) (T, error)) (none T, _ error) {
	for attempt := 1; ; attempt++ {
		frame, err := from.Next(ctx)
		if err != nil {
			return none, err
		}
		result, err := decode(frame)
		if damaged := errors.Is(err, picture.ErrCorrupt) || errors.Is(err, picture.ErrFormat); !damaged || attempt == attempts {
			return result, err
		}
		if err := pause(ctx, retryPause); err != nil {
			return none, err
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
