// Package ffmpeg has the program of that name encode and record video.
package ffmpeg

import (
	"context"
	"fmt"
	"os/exec"
	"strconv"
	"strings"

	"tendril/internal/picture"
	"tendril/sensors/video/feed"
)

// Frames returns the next frame of a video, in any codec but [feed.Still]. The
// first is a keyframe.
type Frames func(context.Context) (feed.Frame, error)

// Installed reports whether ffmpeg is on the PATH.
func Installed() bool {
	_, err := exec.LookPath("ffmpeg")
	return err == nil
}

// arguments make ffmpeg read what an [input] writes, and start with the first frame.
func arguments(codec feed.Codec, output ...string) []string {
	return strings.Fields(fmt.Sprint(
		"-loglevel error -nostdin -probesize 32 -analyzeduration 0 -threads 1 -max_pixels ", strconv.Itoa(picture.MaxPixels),
		" -f ivf -c:v ", inputs[codec].decoder, " -i pipe:0 -an ", strings.Join(output, " ")))
}

// fit scales down to side pixels each way, and to the even sizes that H.264 needs.
func fit(side int) string {
	return fmt.Sprintf("scale='min(iw,%d)':'min(ih,%[1]d)':force_original_aspect_ratio=decrease:force_divisible_by=2", side)
}

// toH264 names the colours that it uses, since players guess them differently.
func toH264(side int) string {
	return "-vf " + fit(side) + ":out_color_matrix=bt709:out_range=tv -pix_fmt yuv420p -colorspace bt709 -color_range tv -c:v libx264"
}

func toJPEG(side int) string {
	return "-vf " + fit(side) + ":out_color_matrix=bt601 -pix_fmt yuvj420p -c:v mjpeg -threads 1 -q:v 6"
}
