package stage

import (
	"fmt"

	"tendril/simulations/rig"
)

// OnLoopback is the part of a hub's config that keeps the direct path on loopback.
const OnLoopback = "live: {networks: [127.0.0.0/8]}\n"

// Camera is the config of an edge with one camera, called cam.
func Camera(source string) string {
	return fmt.Sprintf("devices: [{id: cam, driver: camera, source: %q}]\n", source)
}

// StartEdge returns an edge that is online, with no cable in between. Without
// ffmpeg, it has an empty PATH.
func StartEdge(t rig.T, hub *rig.Hub, name, config string, ffmpeg bool) *rig.Edge {
	t.Helper()
	e := rig.NewEdge(t, name, t.TempDir(), config)
	if !ffmpeg {
		e.Env = append(e.Env, "PATH="+t.TempDir())
	}
	e.Join(hub)
	e.Spawn()
	hub.AwaitOnline(name, true)
	return e
}
