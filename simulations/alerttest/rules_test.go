package alerttest

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tendril/hub/api"
	"tendril/hub/audit"
	"tendril/simulations/cable"
	"tendril/simulations/rig"
)

const (
	devices = `
labels: [yard]
devices:
  - {id: door, driver: file, path: $WORLD/door, every: 20ms}
  - {id: siren, driver: file, path: $WORLD/siren, every: 20ms, writable: true, safe: 0}
  - {id: lock, driver: file, path: $WORLD/lock, writable: true, safe: 0}
guard: {rules: [{command: output.set, device: lock, tier: high}]}
`
	intruder = `
rules:
  - id: intruder
    when: a.door.value == 1
    do: [{node: b, command: output.set, args: {device: siren, value: 1}}]
    undo: [{node: b, command: output.set, args: {device: siren, value: 0}}]
`
)

func startEdge(t *testing.T, hub *rig.Hub, name string) *rig.Edge {
	t.Helper()
	edge := rig.NewEdge(t, name, t.TempDir(), devices)
	for _, file := range []string{"door", "siren", "lock"} {
		edge.Set(file, "0")
	}
	edge.JoinByCable(hub)
	edge.Spawn()
	hub.AwaitOnline(name, true)
	return edge
}

func awaitStatus(t *testing.T, hub *rig.Hub, status string) {
	t.Helper()
	rig.Await(t, "the rule to be "+status, func() bool { return rig.Do(hub, api.ListRules, api.None{})[0].Status == status })
}

func TestDoorOnOneNodeSoundsTheSirenOnAnother(t *testing.T) {
	in := newInbox(t)
	hub := rig.StartHub(t, in.config+intruder+`alerts: [{id: told, on: hub.intruder, to: hook, merge: 1ms, text: "the door is {event.a.door.value}"}]`)
	hub.CLI("rules").Exits(0, "pending", "no node a has joined")
	a, b := startEdge(t, hub, "a"), startEdge(t, hub, "b")
	a.Set("door", "1")
	b.AwaitValue("siren", "1")
	in.await("the door is 1")
	if !slices.ContainsFunc(rig.Do(hub, api.ListAudit, api.Latest{Limit: 100}), func(e audit.Entry) bool {
		return e.By == "rule intruder" && e.Origin == "reflex" && e.Node == "b"
	}) {
		t.Error("the step was not audited")
	}

	awaitDelivered(t, hub)
	hub.Kill()
	hub.Start()
	awaitStatus(t, hub, "active")
	hub.AwaitOnline("b", true)

	hub.CLI("halt", "b").OK()
	b.AwaitValue("siren", "0")
	hub.CLI("resume", "b").OK()
	b.AwaitValue("siren", "1")

	b.Stop()
	b.AwaitValue("siren", "0")
	b.Spawn()
	b.AwaitValue("siren", "1")

	b.Cable.Set(cable.Condition{Cut: true})
	hub.AwaitOnline("b", false)
	a.Set("door", "0")
	rig.Await(t, "the undo to fail", func() bool { return strings.Contains(hub.CLI("rules").Stdout, "offline") })
	hub.Kill()
	b.Cable.Set(cable.Condition{})
	hub.Start()
	b.AwaitValue("siren", "0")

	if events := hub.CLI("events", "--name", "intruder", "--json").OK().Stdout; strings.Count(events, `"name":"intruder"`) != 1 {
		t.Errorf("one crossing sent these events:\n%s", events)
	}
	in.once("the door is 1")
}

func TestRuleThatFeedsItselfIsStopped(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t, strings.Replace(intruder, "a.door.value == 1", "b.siren.value == 0", 1))
	b := startEdge(t, hub, "b")
	awaitStatus(t, hub, "stopped")
	hub.CLI("rules").Exits(0, "feeds itself")
	b.AwaitValue("siren", "0")
}

func TestMistakesAreReportedThenRefused(t *testing.T) {
	t.Parallel()
	config := strings.NewReplacer("a.door", "b.dor", "siren, value: 1", "lock, value: 1").Replace(intruder)
	hub := rig.StartHub(t, config)
	startEdge(t, hub, "b")
	mistakes := []string{`tendril.yaml:4: rules[0].when`, `did you mean "b.door.value"?`, "rules[0].do[0]: on b: this output.set is high tier"}
	hub.AwaitLog("a rule does not fit its node")
	hub.CLI("rules").Exits(0, mistakes...)
	hub.Stop()
	hub.CLI("hub").Exits(1, mistakes...)

	rig.Write(t, filepath.Join(hub.Home, "tendril.yaml"), "timezone: Europe/Olso")
	hub.CLI("hub").Exits(1, "tendril.yaml:1: timezone: unknown time zone")
}
