package ffmpeg

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"tendril/sensors/video/feed"
	"tendril/sensors/video/program"
)

// keyPause is the least time between keyframes on request. They are large, and
// one viewer on a bad link would otherwise spend everyone's bits on them.
const keyPause = 300 * time.Millisecond

// A running ffmpeg takes no orders, but it can choose keyframes by their time.
// So frames are given even milliseconds, and an odd one asks for a keyframe.
const liveH264 = "-force_key_frames expr:mod(round(t*1000),2) -forced-idr 1 -g 150 " +
	"-preset ultrafast -tune zerolatency -profile:v baseline -crf 24 -maxrate 2M -bufsize 1M -x264-params fps=15:repeat-headers=1"

// Encode sends first and the frames after it to sink as [feed.H264] or
// [feed.MJPEG], holding none back, until something fails or ctx ends.
func Encode(ctx context.Context, first feed.Frame, next Frames, to feed.Codec, side int, sink feed.Sink) error {
	output := toJPEG(side)
	if to == feed.H264 {
		output = toH264(side) + " " + liveH264
	}
	// Until ffmpeg has started, whoever wants a keyframe has the first on its way.
	var started atomic.Bool
	err := program.Program{
		Name: "ffmpeg",
		Args: arguments(first.Codec, output, "-enc_time_base 1/1000 -flush_packets 1 -f avi pipe:1"),
		Input: func(ctx context.Context, w io.Writer) error {
			in, err := newInput(w, first)
			ms, keyed := int64(0), time.Now()
			for frame := first; err == nil; {
				if err = in.write(frame, ms); err != nil {
					break
				}
				frame, err = next(ctx)
				if ms = max(frame.At.Sub(first.At).Milliseconds(), ms+2) &^ 1; started.Load() && time.Since(keyed) >= keyPause && sink.KeyWanted() {
					ms, keyed = ms+1, time.Now()
				}
			}
			return err
		},
		Output: func(r io.Reader) error {
			return readAVI(r, func(data []byte) {
				sink.Send(feed.Frame{Codec: to, Data: data, Delta: to == feed.H264 && !startsWithSPS(data)})
				started.Store(true)
			})
		},
	}.Run(ctx)
	return cmp.Or(err, errors.New("ffmpeg stopped for no stated reason"))
}

// startsWithSPS spots x264's keyframes, which alone begin with the parameter sets.
func startsWithSPS(unit []byte) bool {
	const typeMask, typeSPS = 0x1f, 7
	_, rest, _ := bytes.Cut(unit, []byte{0, 0, 1})
	return len(rest) > 0 && rest[0]&typeMask == typeSPS
}
