// Package screen takes pictures and video of an X11 or Wayland desktop.
// docs/screens.md is its manual.
package screen

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"tendril/internal/config"
	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/video"
	"tendril/sensors/video/feed"
)

const (
	// videoSide keeps the text of a full HD screen sharp.
	videoSide          = 1920
	defaultFPS, maxFPS = 10, 30
)

type options struct {
	Display    string `json:"display"`
	XAuthority string `json:"xauthority"`
	Output     string `json:"output"`
}

type screen struct{ *video.Video }

// Open is the driver's [sensors.Opener].
func Open(cfg sensors.Config) (sensors.Device, error) {
	var o options
	if err := cfg.Decode(&o); err != nil {
		return nil, err
	}
	source, err := o.source(cfg.Dir)
	if err != nil {
		return nil, err
	}
	return screen{video.New(source, videoSide)}, nil
}

func (o options) source(dir string) (feed.Source, error) {
	// Under Wayland, DISPLAY names a server that sees only the X11 programs.
	display := cmp.Or(o.Display, os.Getenv("WAYLAND_DISPLAY"), os.Getenv("DISPLAY"), ":0")
	switch isX11 := strings.Contains(display, ":"); {
	case isX11 && o.Output != "":
		return nil, errors.New("output applies only to Wayland; X11 gives all monitors as one picture")
	case isX11 && o.XAuthority != "":
		return x11Source(display, config.Path(dir, o.XAuthority))
	case isX11:
		return x11Source(display, "")
	case o.XAuthority != "":
		return nil, errors.New(`xauthority applies only to X11; name its display, as in display: ":0"`)
	default:
		return waylandSource(display, o.Output), nil
	}
}

func (screen) Fields() []nodeproto.Field { return nil }

func (s screen) Commands() []sensors.Command {
	return []sensors.Command{
		sensors.Handle(nodeproto.ScreenSnapshot, s.snapshot),
		sensors.Handle(nodeproto.ScreenRecord, s.record),
		sensors.Handle(nodeproto.ScreenLive, s.live),
	}
}

func (s screen) snapshot(ctx context.Context, args nodeproto.ScreenSnapshotArgs, _ sensors.Request) (sensors.Reply, error) {
	if err := checkIndex(args.ScreenArgs); err != nil {
		return sensors.Reply{}, err
	}
	switch args.Format {
	case "", "jpeg", "jpg", "png":
		return s.Snap(ctx, video.Shot{MaxWidth: args.MaxWidth, Quality: args.Quality, PNG: args.Format == "png"})
	default:
		return sensors.Reply{}, nodeproto.Refuse(nodeproto.CodeBadArgs, "format is %.20q; it must be jpeg or png", args.Format)
	}
}

func (s screen) record(ctx context.Context, args nodeproto.ScreenRecordArgs, _ sensors.Request) (sensors.Reply, error) {
	if err := checkIndex(args.ScreenArgs); err != nil {
		return sensors.Reply{}, err
	}
	fps := cmp.Or(args.FPS, defaultFPS)
	if fps < 1 || fps > maxFPS {
		return sensors.Reply{}, nodeproto.Refuse(nodeproto.CodeBadArgs, "fps is %v; it must be from 1 to %d", fps, maxFPS)
	}
	return s.Clip(ctx, args.ClipArgs, fps)
}

func (s screen) live(ctx context.Context, args nodeproto.ScreenArgs, req sensors.Request) (sensors.Reply, error) {
	if err := checkIndex(args); err != nil {
		return sensors.Reply{}, err
	}
	return s.Live(ctx, req)
}

// checkIndex keeps a caller to the screen that the config and its rules name.
func checkIndex(args nodeproto.ScreenArgs) error {
	if args.ScreenIndex != 0 {
		return nodeproto.Refuse(nodeproto.CodeBadArgs, "screenIndex is %d, but each screen is a device of its own; choose one with device", args.ScreenIndex)
	}
	return nil
}
