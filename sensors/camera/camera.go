// Package camera takes pictures and watches for motion, with a V4L2 device, a
// network camera or an image file. docs/cameras.md is its manual.
package camera

import (
	"context"
	"errors"
	"fmt"
	"image"

	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/camera/feed"
	"tendril/sensors/camera/motion"
)

type options struct {
	Source      string `json:"source"`
	Width       int    `json:"width"`
	Height      int    `json:"height"`
	Fingerprint string `json:"fingerprint"`
	Motion      bool   `json:"motion"`
	motion.Settings
}

type camera struct {
	feed   *feed.Feed
	motion *motion.Settings // nil if it is off
	darkroom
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
	c := &camera{feed: feed.New(source)}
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
	return []sensors.Command{sensors.Handle(nodeproto.CameraSnap, c.snap)}
}

func (c *camera) Watch(ctx context.Context, sink sensors.Sink) error {
	if c.motion == nil {
		return nil
	}
	return motion.Watch(ctx, *c.motion, func(ctx context.Context) (image.Image, error) {
		return take(ctx, c.feed, func(frame feed.Frame) (image.Image, error) { return frame.Image(ctx) })
	}, sink)
}

func (c *camera) Probe(ctx context.Context) (string, error) {
	return take(ctx, c.feed, func(frame feed.Frame) (string, error) {
		p, err := c.develop(ctx, frame, 0, 0)
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("%dx%d %s", p.Width, p.Height, frame.Codec), nil
	})
}

func (c *camera) Close() error {
	c.feed.Close()
	return nil
}
