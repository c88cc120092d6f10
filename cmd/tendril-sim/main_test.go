package main

import (
	"fmt"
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

// A node that is told to trust its clock passes the date on, and the hub marks
// one that is impossible.
func TestAnEdgeCanBeGivenAWrongDate(t *testing.T) {
	hub := rig.StartHub(t, "")
	for _, wrong := range []bool{false, true} {
		e := rig.NewEdge(t, fmt.Sprint("wrong-", wrong), t.TempDir(), "trustClock: true\nreflexes: [{id: beat, every: 50ms}]")
		e.Join(hub)
		e.Argv = []string{rig.Program(t, "tendril-sim"), "edge", fmt.Sprint("--date-1970=", wrong)}
		e.Spawn()
		var events string
		rig.Await(t, "an event", func() bool {
			events = hub.CLI("events", "--node", e.Name, "--json").OK().Stdout
			return events != ""
		})
		if strings.Contains(events, `"estimated":true`) != wrong {
			t.Errorf("with --date-1970=%t the events are:\n%s", wrong, events)
		}
	}
}
