package feed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"time"

	"tendril/internal/picture"
	"tendril/nodeproto"
	"tendril/sensors/video/program"
)

const ffmpegTimeout = 15 * time.Second

// decodeKeyframe has ffmpeg turn one keyframe into a JPEG.
func decodeKeyframe(ctx context.Context, f Frame) (file []byte, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, ffmpegTimeout, fmt.Errorf("ffmpeg was stopped after %v", ffmpegTimeout))
	defer cancel()
	demuxer := "h264"
	if f.Codec == H265 {
		demuxer = "hevc"
	}
	err = program.Program{
		Name: "ffmpeg",
		Args: []string{
			"-loglevel", "error", "-threads", "1", "-max_pixels", strconv.Itoa(picture.MaxPixels),
			"-xerror", "-err_detect", "explode", // fail rather than paint over damage
			"-f", demuxer, "-i", "pipe:0",
			"-frames:v", "1", "-vf", "scale=out_color_matrix=bt601", "-pix_fmt", "yuvj420p", // the colours of JPEG
			"-threads", "1", "-q:v", "3", "-f", "mjpeg", "pipe:1",
		},
		Input: func(_ context.Context, w io.Writer) error {
			_, err := w.Write(f.Data)
			return err
		},
		Output: func(r io.Reader) (err error) {
			file, err = picture.Read(r)
			return err
		},
	}.Run(ctx)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, nodeproto.Fail(nodeproto.CodeUnavailable,
			"ffmpeg is needed to decode %s and is not on the PATH; install it, or use the camera's MJPEG or snapshot URL", f.Codec)
	case errors.Is(err, program.ErrFailed):
		return nil, fmt.Errorf("%w: the %s keyframe does not decode: %w", picture.ErrCorrupt, f.Codec, err)
	case err == nil && len(file) == 0:
		return nil, fmt.Errorf("%w: the %s keyframe holds no picture", picture.ErrCorrupt, f.Codec)
	default:
		return file, err
	}
}
