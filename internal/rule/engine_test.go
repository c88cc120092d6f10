package rule_test

import (
	"maps"
	"math"
	"slices"
	"testing"
	"time"
	_ "time/tzdata"

	"tendril/internal/rule"
)

const (
	hot  = `id: r, when: temp.value > 30, ` + steps
	band = hot + `, clear: temp.value < 28`
)

func TestHoldTimeAndHysteresis(t *testing.T) {
	r := start(t, band+`, for: 10s`)
	r.temp(31).wait(9 * time.Second).temp(30).wait(time.Minute).want()
	r.temp(31).wait(5 * time.Second).temp(32).wait(5*time.Second - 1).want()
	effect := r.wait(1).want(fired)[0]
	if !effect.SendsEvent() || !maps.Equal(effect.Values, map[string]any{"temp.value": 32.0}) || r.Status("r") != "active" {
		t.Errorf("fired as %+v, and is %s", effect, r.Status("r"))
	}
	r.temp(29).temp(31).temp(28).wait(time.Hour).want()
	if r.temp(27).want(cleared)[0].SendsEvent() {
		t.Error("clearing sends the event")
	}
	if next, ok := r.Next(); ok {
		t.Errorf("an idle engine wants a tick at %v", next)
	}
}

func TestClearYieldsToWhen(t *testing.T) {
	r := start(t, hot+`, clear: door.value`)
	r.set("door.value", true).temp(31).temp(32).want(fired)
	r.temp(20).want(cleared)
}

func TestCooldown(t *testing.T) {
	r := start(t, hot+`, cooldown: 1m`)
	r.temp(31).temp(20).want(fired, cleared)
	r.temp(31).temp(20).wait(30 * time.Second).temp(31).wait(30*time.Second - 1).want()
	r.wait(1).want(fired)
}

func TestUnavailableIsNoCrossing(t *testing.T) {
	for _, missing := range []any{nil, math.NaN(), "broken"} {
		r := start(t, band)
		r.temp(31).temp(missing).temp(missing).want(fired, lost)
		r.temp(29).want(reasserted)
		r.temp(missing).temp(20).want(lost, "r cleared")
		r.temp(missing).temp(29).want()
		r.temp(31).want(fired)
	}
	start(t, `id: r, when: temp.value < 5`).wait(time.Hour).temp(nil).want()
}

func TestHold(t *testing.T) {
	r := start(t, hot+`, hold: true, for: 10s`)
	r.temp(31).temp(nil).wait(time.Minute).want()
	r.temp(31).want(fired)
	r.temp(nil).temp(31).temp(nil).want()
	r.temp(20).want(cleared)
}

func TestStaleReading(t *testing.T) {
	r := start(t, `id: r, when: polled.value > 30, `+steps)
	r.set("polled.value", 31).skip(3*time.Second).set("polled.value", 31).wait(3*time.Second - 1).want(fired)
	r.wait(1).want(lost)
	r.set("polled.value", 31).want(reasserted)
}

func TestSuspendDoesNotCountAsHolding(t *testing.T) {
	r := start(t, `id: r, when: polled.value > 30, for: 10s`)
	r.set("polled.value", 31).skip(time.Hour).set("polled.value", 31).want()
}

func TestAgeAndAvailable(t *testing.T) {
	r := start(t, `id: r, when: age(temp.value) > 5m, `+steps)
	r.wait(time.Minute).temp(1).wait(5 * time.Minute).want()
	r.wait(time.Millisecond).want(fired)
	r.restart().wait(time.Hour).want(lost, reasserted)
	r.temp(1).want(cleared)

	r = start(t, `id: r, when: "!available(temp.value)"`)
	r.wait(29 * time.Second).want()
	r.wait(time.Second).temp(1).temp(nil).want("r fired", "r cleared", "r fired")
}

func TestWindowMovesWithoutSamples(t *testing.T) {
	r := start(t, `id: r, when: "mean(temp.value, 1m) > 30"`)
	r.temp(20).wait(time.Hour).temp(40).wait(30 * time.Second).want()
	r.wait(time.Second).want("r fired")
	if _, ok := r.wait(time.Minute).Next(); ok {
		t.Error("a steady window keeps the engine awake")
	}
}

func TestReadingsOfOneSampleApplyTogether(t *testing.T) {
	r := start(t, `id: r, when: air.low > air.high`)
	for _, level := range []float64{1, 10, 100} {
		r.note(r.Sample(r.now, nil, rule.Reading{Name: "air.low", Value: level}, rule.Reading{Name: "air.high", Value: level + 1}))
	}
	r.want()
}

func TestUndoComesBeforeAnotherRulesDo(t *testing.T) {
	r := start(t, `id: slow, when: temp.value <= 30`, hot)
	r.temp(31).temp(20).want(fired, cleared, "slow fired")
}

func TestRestart(t *testing.T) {
	r := start(t, band+`, for: 1s`)
	r.temp(31).wait(time.Second).want(fired)
	r.restart().restart().want()
	r.temp(29).want(reasserted)
	r.restart().wait(time.Minute).want(lost)
	r.restart().wait(time.Minute).temp(31).want(reasserted)
	r.restart().temp(20).want(cleared)
	if state := r.State(r.now); len(state.Rules) > 0 {
		t.Errorf("an idle rule saves %v", state)
	}
	if r.Restore(rule.State{Version: 99, Rules: map[string]rule.Saved{"r": {}}}) == nil {
		t.Error("a state from the future was accepted")
	}
}

func TestCooldownSurvivesRestart(t *testing.T) {
	r := start(t, `id: r, on: bell, cooldown: 1h`).date("2026-05-10 12:00")
	saved := r.event("bell", nil).wait(10 * time.Minute).State(r.now)
	r.want("r fired")
	r.restartFrom(saved).wait(49*time.Minute).event("bell", nil).want()
	r.wait(time.Minute).event("bell", nil).want("r fired")
	r.restartFrom(saved).date("2026-05-10 12:59").event("bell", nil).want()
	r.wait(time.Minute).event("bell", nil).want("r fired")
	r.date("2030-01-01 00:00").event("bell", nil).want()
}

func TestReassert(t *testing.T) {
	r := start(t, hot+`, hold: true`, `id: cold, when: temp.value < 5`)
	r.temp(31).note(r.Reassert(r.now)).want(fired, reasserted)
	r.temp(nil).note(r.Reassert(r.now)).want()
	r.temp(31).want(reasserted)
}

func TestReload(t *testing.T) {
	const peak = `id: peak, when: "max(temp.value, 1h) > 50"`
	r := start(t, hot, peak)
	r.temp(60).temp(31).want(fired, "peak fired")
	r.load(peak, hot).temp(31).want()
	r.load(band, peak+`, cooldown: 1s`).want("r removed off", "peak removed", fired, "peak fired")
	r.load(`id: new, when: door.value`).want("r removed off", "peak removed")
	if got := r.Awaited(); !slices.Equal(got, []string{"door.value"}) {
		t.Errorf("Awaited() = %v", got)
	}
	r.temp(99).note(r.Remove(r.now, "new")).want()
	if _, ok := r.Next(); ok || r.Status("new") != "" {
		t.Error("a removed rule left something behind")
	}
}

func TestCatalogArrivesLater(t *testing.T) {
	const spec = `id: r, when: pi-4.temp.value > 30, ` + steps
	r := start(t, `id: other, on: x`)
	r.note(r.Put(r.now, compile(t, rule.Catalog{Pending: func(string) bool { return true }}, spec)[0]))
	r.set("pi-4.temp.value", 31).want(fired)
	known := rule.Catalog{Readings: map[string]rule.Field{"pi-4.temp.value": catalog.Readings["polled.value"]}}
	r.note(r.Put(r.now, compile(t, known, spec)[0])).want()
	r.wait(3 * time.Second).want(lost)
}

func TestEvents(t *testing.T) {
	r := start(t, `id: seen, on: "cam.*", when: event.score > 0.5 && !door.value`, `id: next, on: seen, when: event.event.score > 0.8`)
	r.event("cam.motion", map[string]any{"score": 0.9}).want()
	r.set("door.value", false).event("cam.motion", map[string]any{"score": 0.1}).event("cam.motion", nil).event("bell", nil).want()
	effect := r.event("cam.motion", map[string]any{"score": 0.9}).want("seen fired", "next fired")[0]
	if !maps.Equal(effect.Values, map[string]any{"event": "cam.motion", "event.score": 0.9, "door.value": false}) {
		t.Errorf("Values = %v", effect.Values)
	}
	r.load(`id: late, on: "cam.m*"`).event("cam.motion", nil).want("late fired")
}

func TestEvery(t *testing.T) {
	r := start(t, `id: r, every: 1m, when: door.value`)
	r.set("door.value", true).wait(150*time.Second).want("r fired", "r fired")
	r.set("door.value", false).wait(time.Minute).set("door.value", true).want()
	r.skip(time.Hour).note(r.Tick(r.now)).want("r fired")
	r.wait(30 * time.Second).want("r fired")
}

func TestTimeOfDay(t *testing.T) {
	r := start(t, `id: r, when: 'temp.value > 30 || between("22:00", "06:00")', `+steps)
	r.temp(20).wait(24 * time.Hour).want()
	r.temp(31).temp(20).want(fired, lost)
	r.date("2026-05-10 21:00").want("r cleared")
	r.wait(time.Hour - 1).want()
	r.wait(1).want(fired)
	r.restart().temp(20).wait(time.Hour).want()
	r.date("2026-05-10 23:00").want(reasserted)
	r.date("2026-05-10 12:00").want(cleared)
	r.date("2026-05-11 05:00").wait(time.Hour).want(fired, cleared)
}

func TestCron(t *testing.T) {
	r := start(t, `id: r, cron: "0 2 * * *"`)
	r.wait(48 * time.Hour).date("2026-05-10 01:59").want()
	before := r.State(r.now)
	r.wait(time.Minute).want("r fired")
	r.date("2026-05-10 01:58").wait(time.Hour).want()
	r.restart().date("2026-05-10 01:58").wait(time.Hour).want()
	r.load(`id: r, cron: "0 2 * * *", cooldown: 1s`).date("2026-05-10 01:58").wait(time.Hour).want()
	r.restartFrom(before).date("2026-05-10 02:01").wait(time.Hour).want() // killed before it could save
	r.restart().wait(5 * time.Minute).date("2026-05-11 02:03").want("r fired")
}

func TestCronAcrossDaylightSaving(t *testing.T) {
	berlin := catalog
	berlin.Zone, _ = time.LoadLocation("Europe/Berlin")
	for _, eve := range []string{"2026-03-28 12:00", "2026-10-24 12:00"} {
		r := start(t, hot).date(eve)
		r.note(r.Load(r.now, compile(t, berlin, `id: r, cron: "0 2 * * *"`))).wait(24 * time.Hour).want("r fired")
	}
}
