//go:build real

package companiontest

import (
	"bytes"
	"image"
	_ "image/jpeg"
	_ "image/png"
	"os"
	"os/exec"
	"strings"
	"testing"

	chrome "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"

	"tendril/hub/history"
	"tendril/simulations/browser"
	"tendril/simulations/rig"
)

func decodePicture(t *testing.T, path string) (image.Image, string) {
	t.Helper()
	content, err := os.ReadFile(path)
	rig.Check(t, err)
	picture, format, err := image.Decode(bytes.NewReader(content))
	rig.Check(t, err)
	return picture, format
}

type probed struct {
	Streams []struct {
		Codec  string `json:"codec_name"`
		Frames int    `json:"nb_read_frames,string"`
	}
	Format struct {
		Name    string  `json:"format_name"`
		Seconds float64 `json:"duration,string"`
	}
}

// probe decodes every frame of a file.
func probe(t *testing.T, path string) probed {
	t.Helper()
	return rig.JSON[probed](rig.Run(t, exec.Command("ffprobe", "-v", "error", "-count_frames", "-show_streams", "-show_format", "-of", "json", path)).OK())
}

func (p *phone) awaitReading(reading string, want any) {
	p.t.Helper()
	rig.Await(p.t, reading, func() bool {
		for _, r := range rig.JSON[[]history.Reading](p.hub.CLI("readings", name, "--json").OK()) {
			if r.Name == reading {
				return r.Value == want
			}
		}
		return false
	})
}

func (p *phone) accelerate(x, y, z float64) {
	for sensor, reading := range map[emulation.SensorType]emulation.SensorReadingXYZ{
		emulation.SensorTypeAccelerometer: {X: x, Y: 9.81 + y, Z: z}, emulation.SensorTypeLinearAcceleration: {X: x, Y: y, Z: z}, emulation.SensorTypeGyroscope: {},
	} {
		devtools(p, emulation.SetSensorOverrideReadings, emulation.SetSensorOverrideReadingsParams{Type: sensor, Reading: &emulation.SensorReading{Xyz: &reading}})
	}
}

func TestRealAbilities(t *testing.T) {
	p := paired(t, rig.StartHub(t, ""), "Camera", "Microphone", "Battery", "Notifications")

	t.Log("camera")
	if list := data[struct{ Devices []struct{ ID, Name string } }](p, "camera.list"); len(list.Devices) != 1 || list.Devices[0].Name == "" {
		t.Errorf("camera.list = %+v, want the fake camera", list)
	}
	picture, format := decodePicture(t, p.file("camera.snap", "facing=back", "maxWidth=320"))
	if r, g, b, _ := picture.At(310, 170).RGBA(); format != "jpeg" || picture.Bounds().Dx() != 320 || g < 2*max(r, b)+0x1000 {
		t.Errorf("got a %s of %v with the colour %x %x %x, want the fake camera's green", format, picture.Bounds(), r, g, b)
	}
	p.Await(`opened.at(-1).wishes.video.facingMode === "environment" && capturing() === 0`)
	p.AwaitText("#recent", "Picture")
	if clip := probe(t, p.file("camera.clip", "durationMs=1000")); len(clip.Streams) != 1 || clip.Streams[0].Frames < 2 || !strings.Contains(clip.Format.Name, "mp4") {
		t.Errorf("the clip is %+v, want silent video in MP4", clip)
	}
	p.call("camera.snap", "facing=up").Exits(1, "bad_args", "front or back")
	p.call("camera.clip", "durationMs=60001").Exits(1, "bad_args", "60000")

	t.Log("microphone")
	path := p.file("audio.record", "durationMs=1500")
	if sound := probe(t, path); sound.Streams[0].Codec != "pcm_s16le" || sound.Format.Seconds < 0.5 {
		t.Errorf("the recording is %+v", sound)
	}
	if samples := rig.Read(path)[44:]; strings.Trim(samples, "\x00") == "" {
		t.Error("the recording is silent, though the fake microphone beeps")
	}

	t.Log("location")
	devtools(p, emulation.SetGeolocationOverride, emulation.SetGeolocationOverrideParams{Latitude: new(59.91), Longitude: new(10.75), Accuracy: new(12.0)})
	p.switchOn("Location")
	if fix := data[map[string]any](p, "location.get"); fix["lat"] != 59.91 || fix["lon"] != 10.75 || fix["accuracyMeters"] != 12.0 || fix["isPrecise"] != true {
		t.Errorf("location.get = %v", fix)
	}

	t.Log("readings")
	type reading struct{ Values, Units map[string]any }
	level := browser.Eval[float64](p.Page, "navigator.getBattery().then(b => Math.round(100 * b.level))")
	if got := data[reading](p, "sensor.read"); got.Values["level"] != level || got.Units["level"] != "%" {
		t.Errorf("the battery reads %v, want %v%%", got, level)
	}
	p.awaitReading("battery.level", level)
	for _, sensor := range []emulation.SensorType{emulation.SensorTypeAccelerometer, emulation.SensorTypeLinearAcceleration, emulation.SensorTypeGyroscope} {
		devtools(p, emulation.SetSensorOverrideEnabled, emulation.SetSensorOverrideEnabledParams{Enabled: true, Type: sensor})
	}
	p.accelerate(0, 0, 0)
	p.switchOn("Motion")
	if got := data[reading](p, "sensor.read", "device=motion"); got.Values["tilt"] != 90.0 || got.Values["moving"] != false {
		t.Errorf("an upright phone at rest reads %v", got)
	}
	p.accelerate(3, 0, 4)
	p.awaitReading("motion.acceleration", 5.0)

	t.Log("notifications")
	p.call("system.notify", "title=Door", "body=<b>open</b>").OK()
	p.Await(`navigator.serviceWorker.ready.then(w => w.getNotifications()).then(([n]) => n.title === "Door" && n.body === "<b>open</b>")`)

	t.Log("the caller, the holder and the background each stop a recording")
	running, wait := p.recording("audio.record")
	rig.Check(t, running.Process.Signal(os.Interrupt))
	wait()
	p.Await("capturing() === 0")

	_, wait = p.recording("camera.clip")
	p.AwaitText("#in-use", "Camera in use")
	p.call("camera.snap", "facing=back").Exits(1, "busy", "front camera is in use")
	p.shoot("in-use")
	p.Click(browser.Button("Switch off Camera"))
	wait().Exits(1, "unavailable", "switched")
	p.Await("capturing() === 0")
	p.call("camera.snap").Exits(1, "unknown_command")

	_, wait = p.recording("audio.record")
	p.minimize(true)
	wait().Exits(1, "unavailable", "background")
	p.call("location.get").Exits(1, "unavailable", "background")
	p.awaitReading("motion.tilt", nil)
	p.minimize(false)

	t.Log("refused permissions")
	p.permit(chrome.PermissionSettingDenied, "camera", "microphone", "geolocation", "notifications")
	p.Click(browser.Button("Camera"))
	p.AwaitText("[data-ability=camera]", "was refused")
	p.call("camera.snap").Exits(1, "unknown_command")
	for _, words := range [][]string{{"audio.record"}, {"location.get"}, {"system.notify", "body=x"}} {
		p.call(words...).Exits(1, `"denied"`, "not_run", "permission")
	}
	p.shoot("refused")
	browser.Eval[any](p.Page, `document.querySelector("#recent").scrollIntoView(), 0`)
	p.shoot("recent")

	t.Log("a page that was frozen does not start what it reads late")
	p.Await("(time => Date.now = () => time += 60000)(Date.now())")
	p.call("sensor.read", "device=battery").Exits(1, "expired", "not_run")
}

func (p *phone) minimize(hidden bool) {
	state, visibility := chrome.WindowStateNormal, "visible"
	if hidden {
		state, visibility = chrome.WindowStateMinimized, "hidden"
	}
	window := devtools(p, chrome.GetWindowForTarget, chrome.GetWindowForTargetParams{})
	devtools(p, chrome.SetWindowBounds, chrome.SetWindowBoundsParams{WindowID: window.WindowID, Bounds: &chrome.Bounds{WindowState: state}})
	p.Await(`document.visibilityState === "` + visibility + `"`)
}
