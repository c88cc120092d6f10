// Package camera takes pictures and video and watches for motion, with a V4L2
// device, a network camera or an image file. docs/cameras.md is its manual.
package camera

import (
	"context"
	"errors"

	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/camera/motion"
	"tendril/sensors/video"
)

// VideoSide is the longest side, in pixels, of video that the node encodes.
const VideoSide = 1280

type options struct {
	Source      string `json:"source"`
	Width       int    `json:"width"`
	Height      int    `json:"height"`
	Fingerprint string `json:"fingerprint"`
	Motion      bool   `json:"motion"`
	motion.Settings
}

type camera struct {
	*video.Video
	motion *motion.Settings // nil if it is off
}

// Open is the driver's [sensors.Opener].
func Open(cfg sensors.Config) (sensors.Device, error) {
	o := options{Settings: motion.Defaults()}
	if err := cfg.Decode(&o); err != nil {
		return nil, err
	}
	if !o.Motion && o.Settings != motion.Defaults() {
		return nil, errors.New(`the motion settings have no effect without "motion: true"`)
	}
	source, err := o.source(cfg.Dir)
	if err := errors.Join(err, o.Validate()); err != nil {
		return nil, err
	}
	c := &camera{Video: video.New(source, VideoSide)}
	if o.Motion {
		c.motion = &o.Settings
	}
	return c, nil
}

func (c *camera) Fields() []nodeproto.Field {
	if c.motion == nil {
		return nil
	}
	return motion.Fields()
}

func (c *camera) Commands() []sensors.Command {
	return append([]sensors.Command{sensors.Handle(nodeproto.CameraSnap, c.snap)}, VideoCommands(c.Video)...)
}

func (c *camera) Watch(ctx context.Context, sink sensors.Sink) error {
	if c.motion == nil {
		return nil
	}
	return motion.Watch(ctx, *c.motion, c.Image, sink)
}
