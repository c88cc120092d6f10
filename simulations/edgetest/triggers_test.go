package edgetest

import (
	"fmt"
	"image"
	"image/draw"
	"image/png"
	"strings"
	"testing"
	"time"

	"tendril/simulations/rig"
)

func TestEmit(t *testing.T) {
	s := start(t, config("", "{id: front, on: door, when: 'event.floor == 2 && event.side == \"front\"', do: ["+fanOn+"]}"))
	s.has("door", 0)
	s.CLI("emit", "door", "floor=1", "side=front").OK()
	for range 2 {
		s.CLI("emit", "door", "floor=2", "side=front", "--id", "once").OK()
	}
	s.AwaitValue("fan", "1")
	s.has("front", 1)
	s.has("door", 2)

	lines := s.Command("emit", "tick", "--stdin")
	lines.Stdin = strings.NewReader("oops\n" + strings.Repeat("{\"n\": 1}\r\n", 100))
	rig.Run(t, lines).Exits(1, "line 1", "100 events are stored")
	s.Kill()
	s.CLI("emit", "tick").Exits(1, "no node is running")
	s.start()
	s.has("tick", 100) // one by one, with no storm control
	s.CLI("emit", "tick", "a=\xff").Exits(2, "UTF-8")
}

func TestABurstOfFileChangesIsMergedWithACount(t *testing.T) {
	s := start(t, config("  - {id: inbox, driver: watch, path: $WORLD, include: ['*.pdf']}",
		"{id: ready, when: inbox.files == 0}",
		"{id: full, when: inbox.files == 60}",
		`{id: last, on: inbox.changed, when: 'event.path endsWith "59.pdf"', do: [`+fanOn+"]}"))
	s.await("ready", 1)
	for i := range 60 {
		s.Set(fmt.Sprint(i, ".pdf"), "x")
	}
	s.AwaitValue("fan", "1")
	s.await("full", 1)
	s.Stop() // which sends the summary early
	s.start()
	events := s.has("inbox.changed", 21)
	if summary := events[20].Data; summary["count"] != 40.0 || summary["merged"] != true {
		t.Errorf("the summary is %v", summary)
	}
}

func TestCameraMotion(t *testing.T) {
	s := prepare(t, t.TempDir(), config("  - {id: cam, driver: camera, source: $WORLD/scene.png, motion: true, motionFps: 10, motionHold: 9m}",
		"{id: watching, when: cam.change == 0}",
		"{id: light, on: cam.motion, do: ["+fanOn+"]}"))
	show := func(x int) {
		scene := image.NewGray(image.Rect(0, 0, 128, 96))
		for i := range scene.Pix {
			scene.Pix[i] = 100
		}
		draw.Draw(scene, image.Rect(x, 30, x+30, 60), image.White, image.Point{}, draw.Src)
		var file strings.Builder
		rig.Check(t, png.Encode(&file, scene))
		s.Set("scene.png", file.String())
	}
	show(0)
	s.start()
	s.await("watching", 1)
	s.is("fan", "0")
	show(80)
	s.AwaitValue("fan", "1")
	s.Stop()
	s.start()
	s.has("cam.motion", 1)
	if end := s.has("cam.still", 1)[0]; end.Data["reason"] != "stopped" {
		t.Errorf("the episode ended with %v", end)
	}
}

func TestSystemReadingsAndTimers(t *testing.T) {
	s := start(t, config("  - {id: host, driver: system, every: 200ms}",
		"{id: alive, when: host.memory > 0 && host.disk >= 0 && host.cpu >= 0}",
		"{id: beat, every: 100ms, when: temp.value > 30}"))
	s.await("alive", 1)
	s.has("beat", 0)
	s.sense(31)
	if beats := s.await("beat", 4); beats[3].Time.Sub(beats[0].Time) < 150*time.Millisecond {
		t.Errorf("the timer runs fast: %v", beats)
	}
}
