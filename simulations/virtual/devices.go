package virtual

import (
	"context"
	"image"
	"math"
	"sync/atomic"
	"time"

	"tendril/internal/picture"
	"tendril/nodeproto"
	"tendril/sensors"
	realcamera "tendril/sensors/camera"
	"tendril/sensors/video"
	"tendril/sensors/video/feed"
)

// inMemory is a device with nothing to close.
type inMemory struct{}

func (inMemory) Close() error { return nil }

type thermometer struct {
	inMemory
	house *greenhouse
}

func (thermometer) Fields() []nodeproto.Field {
	return []nodeproto.Field{{Name: "value", Type: nodeproto.Number, Unit: "°C"}}
}

func (t thermometer) Read(context.Context) (sensors.Values, error) {
	return sensors.Values{"value": math.Round(10*t.house.now().celsius) / 10}, nil
}

// relay is on at any level but zero, and reads as 0 or 1.
type relay struct {
	inMemory
	on      atomic.Bool
	changed func(on bool)
}

func (*relay) Fields() []nodeproto.Field {
	return []nodeproto.Field{{Name: "value", Type: nodeproto.Number}}
}

func (r *relay) Read(context.Context) (sensors.Values, error) {
	if r.on.Load() {
		return sensors.Values{"value": 1.0}, nil
	}
	return sensors.Values{"value": 0.0}, nil
}

func (r *relay) Set(_ context.Context, level nodeproto.Level) error {
	r.on.Store(level != 0)
	r.changed(level != 0)
	return nil
}

func (*relay) Paths() []string { return nil }

type camera struct {
	house *greenhouse
	video *video.Video
}

func newCamera(house *greenhouse) camera {
	return camera{house, video.New(func(ctx context.Context, sink feed.Sink) error {
		var shown state
		var img *image.RGBA
		for sink.Wanted() == nil {
			now := house.now()
			// Painting is slow, and the picture shows only tenths of a degree.
			if now.celsius = math.Round(10*now.celsius) / 10; img == nil || now != shown {
				shown, img = now, paint(now).(*image.RGBA)
			}
			sink.Send(feed.Frame{Codec: feed.RGBA, Data: img.Pix, Width: img.Rect.Dx(), Height: img.Rect.Dy()})
		}
		return ctx.Err()
	}, realcamera.VideoSide)}
}

func (c camera) Close() error { return c.video.Close() }

func (camera) Fields() []nodeproto.Field { return nil }

func (c camera) Commands() []sensors.Command {
	return append([]sensors.Command{sensors.Handle(nodeproto.CameraSnap, c.snap)}, realcamera.VideoCommands(c.video)...)
}

func (c camera) snap(ctx context.Context, args nodeproto.CameraSnapArgs, _ sensors.Request) (sensors.Reply, error) {
	if args.MaxWidth < 0 || args.Quality < 0 || args.Quality > 1 || args.DelayMs < 0 || args.DelayMs > 10_000 {
		return sensors.Reply{}, nodeproto.Refuse(nodeproto.CodeBadArgs, "maxWidth must be positive, quality from 0 to 1, and delayMs from 0 to 10000")
	}
	select {
	case <-time.After(time.Duration(args.DelayMs) * time.Millisecond):
	case <-ctx.Done():
		return sensors.Reply{}, ctx.Err()
	}
	p, err := picture.Encode(paint(c.house.now()), args.MaxWidth, args.Quality)
	data := map[string]any{"format": "jpg", "width": p.Width, "height": p.Height, "virtual": true}
	return sensors.Reply{Data: data, Media: p.JPEG, MediaType: "image/jpeg"}, err
}
