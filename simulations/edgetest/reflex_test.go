package edgetest

import (
	"testing"
	"time"
)

func TestForClearAndCooldown(t *testing.T) {
	s := start(t, config("",
		"{id: hot, when: temp.value > 30, for: 300ms, clear: temp.value < 28, "+cools+"}",
		"{id: instant, when: temp.value > 30}",
		"{id: patient, when: temp.value > 30, for: 1h}",
		"{id: rare, when: temp.value > 30, cooldown: 1h}"))
	s.sense(31)
	s.AwaitValue("fan", "1")
	s.sense(29)
	s.sense(32)
	fired, crossed := s.has("hot", 1)[0], s.has("instant", 2)[0]
	s.is("fan", "1")
	if fired.Time.Sub(crossed.Time) < 200*time.Millisecond || fired.Data["temp.value"] != 31.0 {
		t.Errorf("it fired as %v, after a crossing at %v", fired, crossed.Time)
	}
	s.sense(27)
	s.AwaitValue("fan", "0")

	s.Kill()
	s.start()
	s.sense(26)
	s.sense(33)
	s.await("hot", 2)
	s.has("patient", 0)
	s.has("rare", 1)
}

func TestAMissingReadingIsNeitherZeroNorACrossing(t *testing.T) {
	s := start(t, config("",
		"{id: hot, when: temp.value > 30, "+cools+"}",
		"{id: cold, when: temp.value < 5}",
		"{id: held, when: temp.value > 30, hold: true, do: ["+ring+"], undo: [{command: output.set, args: {device: bell, value: 0}}]}"))
	s.sense(31)
	s.AwaitValue("bell", "1")
	s.AwaitValue("fan", "1")
	s.sense(nil)
	s.AwaitValue("fan", "0")
	s.sense(31)
	s.AwaitValue("fan", "1")
	s.has("hot", 1)
	s.has("cold", 0)
	s.is("bell", "1")
}

func TestAStaleReadingUndoes(t *testing.T) {
	// A watcher speaks only of changes, so its reading goes stale by itself.
	s := prepare(t, t.TempDir(), config("  - {id: mail, driver: watch, path: $WORLD/box, include: [letter], staleAfter: 500ms}",
		"{id: post, when: mail.files > 0, do: ["+fanOn+"], undo: [{command: output.set, args: {device: bell, value: 7}}]}"))
	s.Set("box/letter", "x")
	s.start()
	s.AwaitValue("fan", "1")
	s.AwaitValue("bell", "7")
	s.hub.CLI("call", "n", "sensor.read", "device=mail").Exits(1, "no reading")
}

func TestOncePerCrossingWithLevelsButNoPulsesSetAgain(t *testing.T) {
	s := start(t, config("", hot))
	s.sense(31)
	s.AwaitValue("fan", "1")
	s.is("bell", "1")
	s.has("hot", 1)
	for _, interrupt := range []func(){
		func() { s.Kill(); s.Set("fan", "9"); s.start() },
		func() { s.hub.CLI("halt").OK(); s.is("fan", "0"); s.hub.CLI("resume").OK() },
		func() { s.Stop(); s.is("fan", "0"); s.start() },
	} {
		interrupt()
		s.AwaitValue("fan", "1")
		s.has("hot", 1)
		s.is("bell", "0")
	}
	s.sense(20)
	s.sense(31)
	s.has("hot", 2)
	s.AwaitValue("bell", "1")
}

func TestAHaltedNodeWritesNothingAndGoesOnReporting(t *testing.T) {
	s := start(t, config("", hot))
	s.hub.CLI("halt").OK()
	s.sense(31)
	s.has("hot", 1)
	s.is("fan", "0")

	s.Kill()
	s.Set("fan", "1")
	s.start()
	s.sense(32)
	s.has("hot.failed", 0)
	s.is("fan", "0")
	s.hub.CLI("resume").OK()
	s.AwaitValue("fan", "1")
	s.is("bell", "0")
}

func TestALatchOutlastsAKillAndAResume(t *testing.T) {
	s := start(t, config("  - {id: pump, driver: file, path: $WORLD/pump, writable: true, maxOn: 200ms}",
		"{id: dry, when: temp.value > 30, do: [{command: output.set, args: {device: pump, value: 1}}]}"))
	s.sense(31)
	if cut := s.await("pump.maxOn", 1)[0]; cut.Data["reflex"] != "dry" {
		t.Errorf("the cut-off is %v", cut)
	}
	s.Kill()
	s.start()
	s.await("dry.failed", 1)
	s.hub.CLI("halt").OK()
	s.hub.CLI("resume").OK()
	s.hub.CLI("call", "n", "output.set", "device=pump", "value=1").Exits(1, "until the reflex dry clears")
	s.has("pump.maxOn", 1)
	s.is("pump", "0")
	s.sense(20)
	s.sense(31)
	s.await("pump.maxOn", 2)
}

func TestAReflexThatFeedsItselfIsStopped(t *testing.T) {
	s := start(t, config("", "{id: flap, when: temp.value > 30 && fan.value == 0, "+cools+"}"))
	s.sense(31)
	if report := s.await("flap.stopped", 1)[0]; report.Data["reason"] != "it feeds itself" {
		t.Errorf("the report is %v", report)
	}
	s.sense(20)
	s.sense(32)
	s.has("flap", 3)
	s.is("fan", "0")
	s.hub.CLI("call", "n", "reflex.list", "--json").Exits(0, `"status":"stopped"`)
}
