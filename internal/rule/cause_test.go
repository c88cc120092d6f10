package rule_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"tendril/internal/rule"
)

func TestLoopOfEventsIsStopped(t *testing.T) {
	r := start(t, `id: a, on: b`, `id: b, on: a`)
	round := []string{"a fired", "b fired"}
	effects := r.event("b", nil).want(append(slices.Repeat(round, 3), "a stopped")...)
	if got := effects[6].Loop; !slices.Equal(got, []string{"a", "b", "a"}) {
		t.Errorf("Loop = %v", got)
	}
	r.wait(time.Hour).event("b", nil).want()
	if r.note(r.Rearm(r.now, "a")).event("b", nil); len(r.effects) != 7 {
		t.Errorf("after Rearm: %v", r.effects)
	}
}

// feedBack plays a fan that reads as it was last set, after a delay.
func feedBack(r *rig, delay time.Duration, turns int) {
	r.set("fan.value", 0)
	for i := 0; i < turns && i < len(r.effects); i++ {
		effect := r.effects[i]
		r.wait(delay).note(r.Sample(r.now, effect.Cause, rule.Reading{Name: "fan.value", Value: effect.Kind == rule.Fired}))
	}
}

func TestLoopThroughAnOutput(t *testing.T) {
	const spec = `id: r, when: fan.value == 0, ` + steps
	r := start(t, spec)
	feedBack(r, time.Second, 20)
	r.want(fired, cleared, fired, cleared, fired, cleared, "r stopped off")
	r.load(spec).want()
	r.load(spec + `, hold: true`).want(fired)

	r = start(t, spec)
	feedBack(r, time.Minute, 19)
	r.want(slices.Repeat([]string{fired, cleared}, 10)...)
}

func TestOutsideCausesAreNoLoop(t *testing.T) {
	r := start(t, `id: r, when: fan.value == 1`, `id: a, on: r`, `id: b, on: bell`)
	for range 5000 {
		cause := r.set("fan.value", 1).event("bell", nil).want("r fired", "a fired", "b fired")[0].Cause
		r.note(r.Sample(r.now, cause, rule.Reading{Name: "fan.value", Value: 0})).want("r cleared")
	}
}

func TestLayersOfPatternsAreBounded(t *testing.T) {
	var specs []string
	for i := range 100 {
		specs = append(specs, fmt.Sprintf(`id: l%d.%d, on: "l%d.*"`, i/10+1, i%10, i/10))
	}
	r := start(t, specs...).event("l0.go", nil)
	if len(r.effects) > 100*257*10 || r.Status("l10.0") != "stopped" || r.Status("l2.0") != "idle" {
		t.Errorf("%d effects; the last layer is %s", len(r.effects), r.Status("l10.0"))
	}
}
