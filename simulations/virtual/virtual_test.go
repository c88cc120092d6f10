package virtual_test

import (
	"bytes"
	"image/jpeg"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/sensorstest"
	"tendril/simulations/rig"
	"tendril/simulations/virtual"
)

type house struct {
	*testing.T
	drivers map[string]sensors.Opener
}

func open[D any](h house, kind string) D {
	return sensorstest.Open[D](h.T, h.drivers["virtual-"+kind], "", "{}")
}

func (h house) set(fitting string, level nodeproto.Level) {
	rig.Check(h, open[sensors.Output](h, fitting).Set(h.Context(), level))
}

func (h house) celsius() float64 {
	values, err := open[sensors.Sensor](h, "thermometer").Read(h.Context())
	rig.Check(h, err)
	return values["value"].(float64)
}

func (h house) snap(args nodeproto.CameraSnapArgs) (sensors.Reply, error) {
	return open[sensors.Commander](h, "camera").Commands()[0].Run(h.Context(), sensorstest.Request(h.T, args))
}

func TestTheTemperatureFollowsTheFittings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := house{t, virtual.Drivers()}
		for _, step := range []struct {
			fitting string
			level   nodeproto.Level
			settles float64
		}{{"fan", 1, 20.7}, {"lamp", 1, 25.3}, {"fan", 0, 40}, {"vent", 1, 26.8}, {"lamp", 0, 21.2}, {"vent", 0, 26}} {
			before := h.celsius()
			h.set(step.fitting, step.level)
			time.Sleep(5 * time.Second)
			if soon := h.celsius(); soon <= math.Min(before, step.settles) || soon >= math.Max(before, step.settles) {
				t.Errorf("%+v: %v after 5 s is not on the way from %v", step, soon, before)
			}
			time.Sleep(time.Hour)
			if got := h.celsius(); got != step.settles {
				t.Errorf("%+v: it settled at %v", step, got)
			}
		}
	})
}

func TestThePictureShowsEveryChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, seen := house{t, virtual.Drivers()}, map[string]string{}
		look := func(change string, args nodeproto.CameraSnapArgs) {
			reply, err := h.snap(args)
			rig.Check(t, err)
			if earlier, same := seen[string(reply.Media)]; same {
				t.Errorf("the picture after %s is the same as after %s", change, earlier)
			}
			seen[string(reply.Media)] = change
		}
		look("the start", nodeproto.CameraSnapArgs{})
		for _, fitting := range []string{"fan", "lamp", "vent"} {
			h.set(fitting, 1)
			look(fitting, nodeproto.CameraSnapArgs{})
		}
		look("a delay", nodeproto.CameraSnapArgs{DelayMs: 10_000})
	})
}

func TestTheCameraHeedsItsArguments(t *testing.T) {
	h := house{t, virtual.Drivers()}
	reply, err := h.snap(nodeproto.CameraSnapArgs{MaxWidth: 320})
	rig.Check(t, err)
	if size, err := jpeg.DecodeConfig(bytes.NewReader(reply.Media)); err != nil || size.Width != 320 || size.Height != 240 {
		t.Errorf("the picture is %dx%d, %v; want 320x240", size.Width, size.Height, err)
	}
	if _, err := h.snap(nodeproto.CameraSnapArgs{Quality: 80}); !nodeproto.Is(err, nodeproto.CodeBadArgs) {
		t.Errorf("a quality of 80 gave %v", err)
	}
}
