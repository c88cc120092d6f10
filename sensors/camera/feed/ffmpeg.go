package feed

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"tendril/internal/picture"
	"tendril/nodeproto"
)

const (
	ffmpegTimeout = 15 * time.Second
	maxComplaint  = 300 // bytes of ffmpeg's log that an error quotes
)

// decodeKeyframe has ffmpeg turn one keyframe into a JPEG. The frame goes in
// through a pipe, so the child never learns the camera's address or password.
func decodeKeyframe(ctx context.Context, f Frame) ([]byte, error) {
	program, err := exec.LookPath("ffmpeg")
	if err != nil {
		return nil, nodeproto.Fail(nodeproto.CodeUnavailable,
			"ffmpeg is needed to decode %s and is not on the PATH; install it, or use the camera's MJPEG or snapshot URL", f.Codec)
	}
	demuxer := "h264"
	if f.Codec == H265 {
		demuxer = "hevc"
	}
	ctx, cancel := context.WithTimeout(ctx, ffmpegTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program,
		"-loglevel", "error", "-threads", "1", "-max_pixels", strconv.Itoa(picture.MaxPixels),
		"-xerror", "-err_detect", "explode", // fail rather than paint over damage
		"-f", demuxer, "-i", "pipe:0",
		"-frames:v", "1", "-vf", "scale=out_color_matrix=bt601", "-pix_fmt", "yuvj420p", // the colours of JPEG
		"-threads", "1", "-q:v", "3", "-f", "mjpeg", "pipe:1")
	file, complaint := head{limit: picture.MaxBytes + 1}, head{limit: maxComplaint}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(f.Data), &file, &complaint
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	cmd.WaitDelay = time.Second

	err = cmd.Run()
	reason, _, _ := strings.Cut(string(complaint.data), "\n")
	switch {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("ffmpeg was stopped: %w", ctx.Err())
	case cmd.ProcessState == nil:
		return nil, fmt.Errorf("ffmpeg did not start: %w", err)
	case err != nil || len(file.data) == 0:
		return nil, fmt.Errorf("%w: ffmpeg could not decode the %s keyframe (%s): %s",
			picture.ErrCorrupt, f.Codec, cmd.ProcessState, reason)
	default:
		return file.data, nil
	}
}

// head keeps the start of what is written to it.
type head struct {
	data  []byte
	limit int
}

func (h *head) Write(p []byte) (int, error) {
	h.data = append(h.data, p[:min(len(p), h.limit-len(h.data))]...)
	return len(p), nil
}
