//go:build real

package alerttest

import (
	"path/filepath"
	"strings"
	"testing"

	"tendril/simulations/rig"
)

func TestRealAlertsAndRulesGoOnWithAFullDisk(t *testing.T) {
	in := newInbox(t)
	disk := rig.NewDisk(t, 96)
	hub := rig.NewHub(t, filepath.Join(disk.Dir, "home"), in.config+strings.ReplaceAll(intruder, "node: b", "node: a")+door)
	hub.Start()
	a := startEdge(t, hub, "a")
	disk.Fill()
	a.Set("door", "1")
	in.await("a is open")
	a.AwaitValue("siren", "1")
	disk.Free()
	a.Set("door", "0")
	in.await("All clear")
	in.once("a is open")
}
