//go:build real

package screen_test

import (
	"bufio"
	"context"
	"fmt"
	"image"
	"image/color"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"

	"tendril/internal/peers"
	"tendril/internal/picture"
	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/video/videotest"
)

var orange, blue, green = color.RGBA{255, 128, 0, 255}, color.RGBA{0, 0, 255, 255}, color.RGBA{0, 255, 0, 255}

func background(t *testing.T, cmd *exec.Cmd) (stop func()) {
	t.Helper()
	must(t, cmd.Start())
	stop = sync.OnceFunc(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // so that it removes its socket
		_ = cmd.Wait()
	})
	t.Cleanup(stop)
	return stop
}

// startX starts a server that wants a new cookie, which it puts in authority.
// With an empty display it picks a free one.
func startX(t *testing.T, display, authority, size string) (_ string, stop func()) {
	t.Helper()
	cookie := fmt.Sprintf("%016x%016x", rand.Uint64(), rand.Uint64())
	add := func(display string) {
		must(t, exec.Command(peers.Program(t, "xauth"), "-f", authority, "add", display, ".", cookie).Run())
	}
	add(":4999") // the server takes any entry's cookie
	server := exec.Command(peers.Program(t, "Xvfb"), strings.Fields(display+" -displayfd 1 -noreset -nolisten tcp -screen 0 "+size+" -auth "+authority)...)
	output, err := server.StdoutPipe()
	must(t, err)
	stop = background(t, server)
	number, err := bufio.NewReader(output).ReadString('\n')
	must(t, err)
	display = ":" + strings.TrimSpace(number)
	add(display)
	return display, stop
}

// paint fills the left half of the screen with one colour, and the right with another.
func paint(t *testing.T, display, authority string, left, right color.RGBA) {
	t.Helper()
	t.Setenv("XAUTHORITY", authority)
	conn, err := xgb.NewConnDisplay(display)
	must(t, err)
	defer conn.Close()
	must(t, os.Setenv("XAUTHORITY", filepath.Join(t.TempDir(), "none"))) //nolint:usetesting // t.Setenv above restores it
	root := xproto.Setup(conn).DefaultScreen(conn)
	for i, c := range []color.RGBA{left, right} {
		brush, err := xproto.NewGcontextId(conn)
		must(t, err)
		xproto.CreateGC(conn, brush, xproto.Drawable(root.Root), xproto.GcForeground, []uint32{uint32(c.R)<<16 | uint32(c.G)<<8 | uint32(c.B)})
		half := xproto.Rectangle{X: int16(i * int(root.WidthInPixels) / 2), Width: root.WidthInPixels, Height: root.HeightInPixels}
		must(t, xproto.PolyFillRectangleChecked(conn, xproto.Drawable(root.Root), brush, []xproto.Rectangle{half}).Check())
	}
}

func wantHalves(t *testing.T, img image.Image, width int, left, right color.RGBA) {
	t.Helper()
	if img.Bounds().Dx() != width || !videotest.Shows(img, 0.25, 0.5, left) || !videotest.Shows(img, 0.75, 0.5, right) {
		t.Errorf("the picture of %v is not %d across with %v and %v", img.Bounds(), width, left, right)
	}
}

func wantRecording(t *testing.T, device sensors.Commander, width int, left, right color.RGBA) {
	t.Helper()
	reply, err := run(t, device, nodeproto.ScreenRecord, `{"durationMs": 1000, "fps": 5}`)
	must(t, err)
	movie := videotest.Play(t, reply.Media)
	if movie.Seconds != 1 || len(movie.Frames) != 5 {
		t.Errorf("the recording has %d frames in %v s", len(movie.Frames), movie.Seconds)
	}
	for _, frame := range movie.Frames {
		wantHalves(t, frame, width, left, right)
	}
}

// watch plays a viewer on the relay, and returns the function that gives the next picture.
func watch(t *testing.T, device sensors.Commander) (next func() (image.Image, error)) {
	near, far := net.Pipe()
	t.Cleanup(func() { _ = near.Close() })
	ended := make(chan error, 1)
	go func() {
		_, err := device.Commands()[2].Run(t.Context(), sensors.Request{
			Args: []byte("{}"), Pipe: func(_ context.Context, use func(io.ReadWriteCloser) error) error { return use(far) },
		})
		ended <- err
	}()
	must(t, nodeproto.WriteLive(near, nodeproto.LiveSignal{Type: "start"}.Frame()))
	return func() (image.Image, error) {
		for {
			frame, err := nodeproto.ReadLive(near, nodeproto.MaxLivePicture)
			if err != nil {
				return nil, <-ended
			} else if nodeproto.LiveKind(frame[0]) == nodeproto.LiveKindJPEG {
				_ = nodeproto.WriteLive(near, nodeproto.LiveSignal{Type: "got"}.Frame()) // the next read fails too
				return picture.Decode(frame[1:])
			}
		}
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline, tick := time.Now().Add(30*time.Second), time.Tick(20*time.Millisecond); !done(); {
		if (<-tick).After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func TestRealX11(t *testing.T) {
	authority := filepath.Join(t.TempDir(), "cookies")
	display, stop := startX(t, "", authority, "642x481x24")
	paint(t, display, authority, orange, blue)
	wantFailure(t, open(t, fmt.Sprintf("display: %q", display)), "set xauthority")
	wantFailure(t, open(t, fmt.Sprintf("{display: '%s.1', xauthority: %q}", display, authority)), "no screen 1")

	device := open(t, fmt.Sprintf("{display: %q, xauthority: %q}", display, authority))
	wantHalves(t, snapshot(t, device, "{}"), 642, orange, blue)
	wantHalves(t, snapshot(t, device, `{"format": "png", "maxWidth": 100}`), 100, orange, blue)
	if exact := snapshot(t, device, `{"format": "png"}`); exact.At(320, 480) != orange || exact.At(321, 0) != blue {
		t.Errorf("at the seam a PNG has %v and %v", exact.At(320, 480), exact.At(321, 0))
	}
	wantRecording(t, device, 642, orange, blue)

	next := watch(t, device)
	first, err := next()
	must(t, err)
	wantHalves(t, first, 642, orange, blue)
	paint(t, display, authority, orange, green)
	eventually(t, "the live view to change", func() bool {
		img, err := next()
		must(t, err)
		return videotest.Shows(img, 0.75, 0.5, green)
	})

	stop()
	eventually(t, "the live view to end", func() bool {
		_, err := next()
		return nodeproto.Is(err, nodeproto.CodeUnavailable)
	})
	wantFailure(t, device, "no X server is there")
	_, stop = startX(t, display, authority, "320x240x16")
	wantFailure(t, device, "16-bit colour")
	stop()
	startX(t, display, authority, "320x240x24")
	paint(t, display, authority, blue, green)
	wantHalves(t, snapshot(t, device, "{}"), 320, blue, green)
}

func TestRealWayland(t *testing.T) {
	peers.Program(t, "grim")
	dir, err := os.MkdirTemp("", "sway") //nolint:usetesting // another user may need to reach it
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	must(t, os.WriteFile(filepath.Join(dir, "config"), []byte(`xwayland disable
output HEADLESS-1 mode 320x240 position 0 0 bg #ff8000 solid_color
output HEADLESS-2 mode 320x240 position 320 0 bg #0000ff solid_color
`), 0o644))
	sway := exec.Command(peers.Program(t, "sway"), "-c", filepath.Join(dir, "config"))
	sway.Env = []string{"PATH=" + os.Getenv("PATH"), "XDG_RUNTIME_DIR=" + dir, "WLR_BACKENDS=headless", "WLR_HEADLESS_OUTPUTS=2", "WLR_RENDERER=pixman"}
	if os.Geteuid() == 0 { // sway runs only as an ordinary user
		const nobody = 65534
		must(t, os.Chown(dir, nobody, nobody))
		sway.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	stop := background(t, sway)

	t.Setenv("XDG_RUNTIME_DIR", dir)
	t.Setenv("WAYLAND_DISPLAY", "wayland-1")
	device := open(t, "{}")
	eventually(t, "sway to draw its backgrounds", func() bool {
		reply, _ := run(t, device, nodeproto.ScreenSnapshot, "{}")
		img, err := picture.Decode(reply.Media)
		return err == nil && videotest.Shows(img, 0.25, 0.5, orange) && videotest.Shows(img, 0.75, 0.5, blue)
	})
	wantRecording(t, device, 640, orange, blue)
	first, err := watch(t, open(t, "output: HEADLESS-2"))()
	must(t, err)
	wantHalves(t, first, 320, blue, blue)
	wantFailure(t, open(t, "output: HDMI-A-9"), "HDMI-A-9")
	stop()
	wantFailure(t, device, "failed to create display")
}
