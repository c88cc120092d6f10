package main

import (
	"os/exec"
	"strings"
	"testing"

	"tendril/simulations/rig"
)

func TestWrongUsage(t *testing.T) {
	sim := func(args ...string) rig.Output {
		return rig.Run(t, exec.Command(rig.Program(t, "tendril-sim"), args...))
	}
	sim("run", "picnic").Exits(2, `no scenario "picnic"`, "partition")
	sim("run").Exits(2, "partition")
	sim("run", "partition", "--events", "5").Exits(2, "at least")
}

// A node that is told to trust its clock shows what that clock says.
func TestAnEdgeReallyFindsItsDateToBe1970(t *testing.T) {
	hub := rig.StartHub(t, "")
	e := rig.NewEdge(t, "old", t.TempDir(), "trustClock: true\nreflexes: [{id: beat, every: 50ms}]")
	e.Join(hub)
	e.Argv = []string{rig.Program(t, "tendril-sim"), "edge", "--date-1970"}
	e.Spawn()
	var events string
	rig.Await(t, "an event", func() bool { events = hub.CLI("events", "--json").OK().Stdout; return events != "" })
	if !strings.Contains(events, `"time":"197`) {
		t.Errorf("the events are not from the 1970s:\n%s", events)
	}
}
