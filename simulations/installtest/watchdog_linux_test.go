package installtest

import (
	"os"
	"path/filepath"
	"testing"

	"tendril/hub/client"
	"tendril/simulations/rig"
)

func TestWatchdogs(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t, t.TempDir(), "")
	manager := hub.Manage()
	hub.Spawn()
	manager.AwaitReady(1)
	edge := rig.NewEdge(t, "pi", t.TempDir(), "labels: [a]")
	edge.Join(hub) // ready means that it answers
	manager.AwaitFed()
	rig.Write(t, filepath.Join(hub.Home, client.URLFile), "http://"+hub.Nodes)
	hub.AwaitLog("the watchdog was not fed")
	rig.Check(t, os.WriteFile(filepath.Join(hub.Home, client.URLFile), []byte(hub.URL), 0o600))
	hub.Kill()

	manager = edge.Manage()
	edge.Spawn()
	manager.AwaitReady(1) // with no hub
	manager.AwaitFed()
	edge.Configure("labels: [b]")
	manager.AwaitReady(2)
	manager.AwaitFed()
}
