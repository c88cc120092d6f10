package video

import (
	"cmp"
	"context"
	"time"

	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/video/feed"
	"tendril/sensors/video/ffmpeg"
	"tendril/sensors/video/rendition"
)

const defaultClipMs, minClipMs, maxClipMs = 3000, 250, 60_000

// clip is the data that goes with an MP4 file.
type clip struct {
	Format     string `json:"format"`
	DurationMs int64  `json:"durationMs"`
	HasAudio   bool   `json:"hasAudio"`
}

// Clip records an MP4 file, and returns it as a command's reply. H.264 is copied
// as it comes; anything else is encoded with fps frames a second.
func (v *Video) Clip(ctx context.Context, args nodeproto.ClipArgs, fps float64) (sensors.Reply, error) {
	ms := cmp.Or(args.DurationMs, defaultClipMs)
	switch {
	case ms < minClipMs || ms > maxClipMs:
		return sensors.Reply{}, nodeproto.Refuse(nodeproto.CodeBadArgs, "durationMs is %d; it must be from %d to %d", ms, minClipMs, maxClipMs)
	case cmp.Or(args.Format, "mp4") != "mp4":
		return sensors.Reply{}, nodeproto.Refuse(nodeproto.CodeBadArgs, "format is %.20q; the only one is mp4", args.Format)
	case !ffmpeg.Installed():
		return sensors.Reply{}, nodeproto.Refuse(nodeproto.CodeUnavailable, "ffmpeg is needed to record video and is not on the PATH; install it on the node")
	case !v.clips.TryAcquire(1):
		return sensors.Reply{}, nodeproto.Refuse(nodeproto.CodeBusy, "the device is already recording %d clips, which is its limit", MaxClips)
	}
	defer v.clips.Release(1)

	tap, err := v.feed.Tap(feed.TapOptions{Every: time.Duration(float64(time.Second) / fps), Keep: true})
	if err != nil {
		return sensors.Reply{}, err
	}
	defer tap.Close()
	recording := ffmpeg.Recording{Length: time.Duration(ms) * time.Millisecond, FPS: fps, Side: v.side}
	file, length, err := recording.Run(ctx, rendition.Plain(tap.Next, v.side))
	return sensors.Reply{Data: clip{Format: "mp4", DurationMs: length.Milliseconds()}, Media: file, MediaType: "video/mp4"}, err
}
