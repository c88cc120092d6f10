package v4l2

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/blackjack/webcam"

	"tendril/nodeproto"
	"tendril/sensors/video/feed"
)

const (
	// settle is how long a camera that has just started gets to find its exposure
	// before a picture is taken. Video starts at once.
	settle  = time.Second
	buffers = 4
)

// formats are in order of preference. JPEG needs no encoding, and fits USB 2 at full size.
var formats = []struct {
	fourCC webcam.PixelFormat
	codec  feed.Codec
}{
	{'M' | 'J'<<8 | 'P'<<16 | 'G'<<24, feed.MJPEG},
	{'J' | 'P'<<8 | 'E'<<16 | 'G'<<24, feed.MJPEG},
	{'Y' | 'U'<<8 | 'Y'<<16 | 'V'<<24, feed.YUYV},
}

// Source captures from the device at path, at the nearest size that it offers.
// Each capture opens the path anew, so a camera may be unplugged in between.
func Source(path string, width, height int) (feed.Source, error) {
	return func(ctx context.Context, sink feed.Sink) error {
		err := capture(ctx, path, width, height, sink)
		return nodeproto.Fail(nodeproto.CodeUnavailable, "%s: %s", path, explain(err))
	}, nil
}

func capture(ctx context.Context, path string, width, height int, sink feed.Sink) error {
	cam, err := webcam.OpenWithCloseOnExec(path) // a child must not inherit the camera
	if err != nil {
		return err
	}
	defer cam.Close()
	frame, err := negotiate(cam, width, height)
	if err != nil {
		return err
	}
	if err := errors.Join(cam.SetBufferCount(buffers), cam.StartStreaming()); err != nil {
		return err
	}
	var first time.Time
	for ctx.Err() == nil {
		data, buffer, err := cam.GetFrame()
		if errors.Is(err, syscall.EAGAIN) {
			// Only an empty queue proves that the next frame is newer than now.
			frame.Asked = time.Now()
			if err := cam.WaitForFrame(1); err != nil && !errors.As(err, new(*webcam.Timeout)) {
				return err
			}
			continue
		} else if err != nil {
			return err
		}
		if first.IsZero() {
			first = time.Now()
		}
		if time.Since(first) < settle {
			frame.Asked = time.Time{}
		}
		if frame.Data = data; len(data) > 0 {
			sink.Send(frame)
		}
		if err := cam.ReleaseFrame(buffer); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// negotiate sets the format, and returns what its frames have in common.
func negotiate(cam *webcam.Webcam, width, height int) (feed.Frame, error) {
	offered := cam.GetSupportedFormats()
	if len(offered) == 0 {
		return feed.Frame{}, errors.New("it offers no pictures; a USB camera has two device files, so try the one with the lower number")
	}
	for _, format := range formats {
		if _, ok := offered[format.fourCC]; !ok {
			continue
		}
		got, w, h, err := cam.SetImageFormat(format.fourCC, uint32(width), uint32(height))
		if err != nil || got == format.fourCC {
			return feed.Frame{Codec: format.codec, Width: int(w), Height: int(h)}, err
		}
	}
	return feed.Frame{}, fmt.Errorf("it offers neither MJPEG nor YUYV, only %.200s", strings.Join(slices.Sorted(maps.Values(offered)), ", "))
}

func explain(err error) string {
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENXIO):
		return "no such device; check that the camera is plugged in"
	case errors.Is(err, syscall.ENODEV), errors.Is(err, syscall.EIO):
		return "the camera was unplugged or stopped working"
	case errors.Is(err, fs.ErrPermission):
		return "permission denied; add this user to the video group and log in again"
	case errors.Is(err, syscall.ENOTTY), errors.Is(err, syscall.EISDIR):
		return "not a V4L2 video device"
	case strings.HasSuffix(err.Error(), syscall.EBUSY.Error()): // StartStreaming does not wrap its errors
		return "the camera is busy; another program is using it"
	default:
		return err.Error()
	}
}
