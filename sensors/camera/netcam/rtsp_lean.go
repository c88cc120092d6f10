//go:build lean

package netcam

import (
	"errors"

	"tendril/sensors/video/feed"
)

func rtspSource(address) (feed.Source, error) {
	return nil, errors.New("this lean build leaves out RTSP; use the default build, or the camera's HTTP snapshot URL")
}
