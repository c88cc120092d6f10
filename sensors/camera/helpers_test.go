package camera_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tendril/internal/config"
	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/camera"
	"tendril/sensors/video/videotest"
)

var (
	red   = color.RGBA{255, 0, 0, 255}
	green = color.RGBA{0, 255, 0, 255}
	blue  = color.RGBA{0, 0, 255, 255}
)

// tryOpen opens a camera from YAML, as if that stood in a file in dir.
func tryOpen(t *testing.T, dir, yaml string) (sensors.Device, error) {
	t.Helper()
	section, err := config.Parse(filepath.Join(dir, "edge.yaml"), []byte(yaml), config.Env{})
	must(t, err)
	cam, err := camera.Open(sensors.Config{
		ID: "cam", Dir: dir, Log: slog.New(slog.DiscardHandler),
		Decode: func(options any) error { return section.Decode(options) },
	})
	if err == nil {
		t.Cleanup(func() { cam.Close() })
	}
	return cam, err
}

// open opens a source, with further lines of options.
func open(t *testing.T, source string, options ...string) sensors.Device {
	t.Helper()
	cam, err := tryOpen(t, t.TempDir(), fmt.Sprintf("source: %q\n%s", source, strings.Join(options, "\n")))
	must(t, err)
	return cam
}

func trySnap(ctx context.Context, cam sensors.Device, args string) (sensors.Reply, error) {
	return cam.(sensors.Commander).Commands()[0].Run(ctx, sensors.Request{Args: json.RawMessage(args)})
}

// snap takes a picture, and checks that the reply describes it truly.
func snap(t *testing.T, cam sensors.Device, args string) (image.Image, []byte) {
	t.Helper()
	reply, err := trySnap(t.Context(), cam, args)
	must(t, err)
	img, err := jpeg.Decode(bytes.NewReader(reply.Media))
	must(t, err)
	data, _ := json.Marshal(reply.Data)
	want := fmt.Sprintf(`{"format":"jpg","width":%d,"height":%d}`, img.Bounds().Dx(), img.Bounds().Dy())
	if string(data) != want || reply.MediaType != "image/jpeg" {
		t.Fatalf("the reply is %s of %s; want %s of image/jpeg", data, reply.MediaType, want)
	}
	return img, reply.Media
}

// wantFailure checks that a snap fails with this code and these words, and no secret.
func wantFailure(t *testing.T, cam sensors.Device, code nodeproto.Code, words string) {
	t.Helper()
	reply, err := trySnap(t.Context(), cam, "{}")
	if err == nil || reply.Media != nil {
		t.Fatalf("got a picture of %d bytes and the error %v", len(reply.Media), err)
	}
	if got := nodeproto.AsError(err); got.Code != code || !strings.Contains(got.Message, words) || strings.Contains(got.Message, "s3cret") {
		t.Fatalf("got %s: %s; want %s with %q and no secret", got.Code, got.Message, code, words)
	}
}

func wantProbe(t *testing.T, cam sensors.Device, want string) {
	t.Helper()
	if got, err := cam.(sensors.Prober).Probe(t.Context()); got != want || err != nil {
		t.Errorf("Probe() = %q, %v; want %q", got, err, want)
	}
}

// wantColor checks the pixel at a fraction of the width and height.
func wantColor(t *testing.T, img image.Image, x, y float64, want color.RGBA) {
	t.Helper()
	if !videotest.Shows(img, x, y, want) {
		t.Errorf("the colour at %.2f, %.2f is not %v", x, y, want)
	}
}

// stripes is a 320x240 JPEG of upright stripes.
func stripes(colors ...color.RGBA) []byte {
	img := image.NewRGBA(image.Rect(0, 0, 320, 240))
	for i, c := range colors {
		draw.Draw(img, image.Rect(i*320/len(colors), 0, 320, 240), image.NewUniform(c), image.Point{}, draw.Src)
	}
	var file bytes.Buffer
	_ = jpeg.Encode(&file, img, nil) // a buffer cannot fail
	return file.Bytes()
}

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	must(t, os.WriteFile(path, data, 0o600))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// watcher records a running Watch.
type watcher struct {
	reports chan sensors.Values
	events  chan string // as in "motion" and "still: quiet"
	ended   chan error
}

func watch(t *testing.T, cam sensors.Device) *watcher {
	w := &watcher{make(chan sensors.Values, 10_000), make(chan string, 100), make(chan error, 1)}
	go func() { w.ended <- cam.(sensors.Watcher).Watch(t.Context(), w) }()
	return w
}

func (w *watcher) Report(values sensors.Values) { w.reports <- values }

func (w *watcher) Event(name, _ string, data map[string]any) {
	if reason, ok := data["reason"].(string); ok {
		name += ": " + reason
	}
	w.events <- name
}

func (w *watcher) wantEvent(t *testing.T, want string) {
	t.Helper()
	if got := receive(t, w.events); got != want {
		t.Fatalf("got the event %q; want %q", got, want)
	}
}

func receive[T any](t *testing.T, from <-chan T) (none T) {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(30 * time.Second):
		t.Fatalf("no %T came", none)
		return none
	}
}
