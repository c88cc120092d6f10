package camera

import (
	"context"
	"time"

	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/video"
)

const (
	maxDelayMs = 10_000
	// clipFPS is the rate of a clip that the node encodes.
	clipFPS = 15
)

// VideoCommands are camera.clip and camera.live, for any driver with a camera.
func VideoCommands(v *video.Video) []sensors.Command {
	return []sensors.Command{
		sensors.Handle(nodeproto.CameraClip, func(ctx context.Context, args nodeproto.CameraClipArgs, _ sensors.Request) (sensors.Reply, error) {
			return v.Clip(ctx, args.ClipArgs, clipFPS)
		}),
		{Spec: nodeproto.CameraLive, Run: v.Live},
	}
}

func (c *camera) snap(ctx context.Context, args nodeproto.CameraSnapArgs, _ sensors.Request) (sensors.Reply, error) {
	if args.DelayMs < 0 || args.DelayMs > maxDelayMs {
		return sensors.Reply{}, nodeproto.Refuse(nodeproto.CodeBadArgs, "delayMs is %d; it must be from 0 to %d", args.DelayMs, maxDelayMs)
	}
	return c.Snap(ctx, video.Shot{MaxWidth: args.MaxWidth, Quality: args.Quality, Delay: time.Duration(args.DelayMs) * time.Millisecond})
}
