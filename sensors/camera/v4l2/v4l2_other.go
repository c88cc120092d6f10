//go:build !linux

package v4l2

import (
	"fmt"
	"runtime"

	"tendril/sensors/video/feed"
)

// Source fails: only Linux has these devices.
func Source(path string, _, _ int) (feed.Source, error) {
	return nil, fmt.Errorf("%s: V4L2 devices need Linux; on %s use an RTSP or HTTP URL, or an image file", path, runtime.GOOS)
}
