//go:build real

package historytest

import (
	"strings"
	"testing"

	"tendril/simulations/rig"
)

func TestRealFullDiskDelaysEventsAndLosesNone(t *testing.T) {
	t.Parallel()
	disk := rig.NewDisk(t, 128)
	hub := rig.NewHub(t, disk.Dir, "")
	hub.Start()
	edge := startGreenhouse(t, hub, "pi")
	ticks := func() string { return hub.CLI("events", "--name", "tick", "--json").OK().Stdout }
	disk.Fill()
	warm(t, hub, edge, 25)
	emit(t, edge, 1, 5)
	if got := ticks(); got != "" {
		t.Fatalf("stored on a full disk: %s", got)
	}
	disk.Free()
	rig.Await(t, "the events", func() bool { return strings.Contains(ticks(), `{"n":5}`) })
	wantTicks(t, ticks(), 1, 5)
}
