//go:build real

package camera_test

import (
	"image/color"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/blackjack/webcam"

	"tendril/internal/vmtest"
	"tendril/nodeproto"
	"tendril/sensors"
)

const (
	device = "/dev/video0"
	// Values of vivid's "Test Pattern" control.
	colorBars, allBlack, allRed, allGreen, allBlue = 1, 5, 7, 8, 9
)

func TestRealV4L2(t *testing.T) {
	vmtest.Run(t, []string{"vivid n_devs=1 node_types=0x1"}, func(t *testing.T) {
		t.Run("pictures", testV4L2Pictures)
		t.Run("errors", testV4L2Errors)
		t.Run("unplugging", testV4L2Unplugging)
	})
}

func openSmall(t *testing.T, options ...string) sensors.Device {
	return open(t, device, append(options, "width: 320", "height: 180")...)
}

func testV4L2Pictures(t *testing.T) {
	setControl(t, "Test Pattern", colorBars)
	cam := open(t, device, "width: 640", "height: 360")
	wantProbe(t, cam, "640x360 YUYV")
	img, _ := snap(t, cam, `{"maxWidth": 320}`)
	white, yellow, black := color.RGBA{255, 255, 255, 255}, color.RGBA{255, 255, 0, 255}, color.RGBA{A: 255}
	for bar, want := range map[float64]color.RGBA{0: white, 1: yellow, 3: green, 5: red, 6: blue, 7: black} {
		wantColor(t, img, (bar+0.5)/8, 0.9, want)
	}

	// The capture is still running, and has buffers of the old pattern behind it.
	for pattern, want := range map[int32]color.RGBA{allRed: red, allGreen: green, allBlue: blue} {
		setControl(t, "Test Pattern", pattern)
		img, _ := snap(t, cam, "{}")
		wantColor(t, img, 0.5, 0.9, want)
	}

	// The kernel lets only one capture stream, so these pass only if they share it.
	var snaps sync.WaitGroup
	for range 8 {
		snaps.Go(func() {
			if _, err := trySnap(t.Context(), cam, "{}"); err != nil {
				t.Error(err)
			}
		})
	}
	snaps.Wait()

	rival := openSmall(t)
	wantFailure(t, rival, nodeproto.CodeUnavailable, "busy")
	eventually(t, "the idle camera to be let go", func() error {
		_, err := trySnap(t.Context(), rival, "{}")
		return err
	})
}

func testV4L2Errors(t *testing.T) {
	wantFailure(t, open(t, "/dev/video9"), nodeproto.CodeUnavailable, "no such device")
	wantFailure(t, open(t, "/dev/null"), nodeproto.CodeUnavailable, "not a V4L2")

	const nobody = 65534
	cam := openSmall(t)
	must(t, syscall.Seteuid(nobody))
	defer func() { must(t, syscall.Seteuid(0)) }()
	wantFailure(t, cam, nodeproto.CodeUnavailable, "video group")
}

func testV4L2Unplugging(t *testing.T) {
	const driver, noText = "/sys/bus/platform/drivers/vivid", 2
	setControl(t, "OSD Text Mode", noText)
	setControl(t, "Test Pattern", allBlack)
	cam := openSmall(t, "motion: true", "motionHold: 1m")
	w := watch(t, cam)
	if first := receive(t, w.reports); first["motion"] != false {
		t.Errorf("a still picture reads %v", first)
	}
	setControl(t, "Test Pattern", colorBars)
	setControl(t, "Horizontal Movement", 6)
	w.wantEvent(t, "motion")

	write(t, filepath.Join(driver, "unbind"), []byte("vivid.0"))
	w.wantEvent(t, "still: unavailable")
	if err := receive(t, w.ended); !nodeproto.Is(err, nodeproto.CodeUnavailable) {
		t.Errorf("Watch ended with %v", err)
	}
	wantFailure(t, cam, nodeproto.CodeUnavailable, "no such device")

	write(t, filepath.Join(driver, "bind"), []byte("vivid.0"))
	setControl(t, "Test Pattern", allGreen)
	img, _ := snap(t, cam, "{}")
	wantColor(t, img, 0.5, 0.9, green)
}

func setControl(t *testing.T, name string, value int32) {
	t.Helper()
	cam, err := webcam.Open(device)
	must(t, err)
	defer cam.Close()
	for id, control := range cam.GetControls() {
		if control.Name == name {
			must(t, cam.SetControl(id, value))
			return
		}
	}
	t.Fatalf("vivid has no control %q", name)
}
