package bench

import (
	"runtime/debug"
	"slices"
	"time"

	"tendril/hub/api"
	"tendril/nodeproto"
	"tendril/simulations/bench/contender"
	"tendril/simulations/bench/crowd"
	"tendril/simulations/bench/machine"
	"tendril/simulations/bench/report"
	"tendril/simulations/rig"
)

const fleetSize = 10_000

// greenhouse is the node whose manifest simulated nodes present.
const greenhouse = `
labels: [greenhouse, north]
devices:
  - {id: cam, driver: camera, source: $WORLD/view.jpg}
  - {id: temp, driver: file, path: $WORLD/temp, unit: "°C", every: 1h}
  - {id: soil, driver: file, path: $WORLD/soil, unit: "%", every: 1h}
  - {id: fan, driver: file, path: $WORLD/fan, writable: true, safe: 0, every: 1h}
guard:
  rules: [{command: output.set, device: fan, tier: low}]
`

// realManifest has a real edge describe itself to the lab's hub, and leave.
func realManifest(l *lab) nodeproto.Manifest {
	hub := l.hub().Rig
	edge := hub.StartEdge("greenhouse", greenhouse)
	manifest := *hub.Node(edge.Name).Manifest
	edge.Kill()
	rig.Do(hub, api.RevokeNode, api.Named{Node: edge.Name})
	return manifest
}

func largeFleet(l *lab) []report.Row {
	if limit := machine.FileLimit(); limit < fleetSize+500 {
		l.Fatalf("a process may open %d files, too few for %d nodes: raise `ulimit -Hn`", limit, fleetSize)
	}
	// The nodes share the hub's cores, so collecting their garbage less often leaves it more.
	defer debug.SetGCPercent(debug.SetGCPercent(300))
	hub, manifest := l.hub(), realManifest(l)
	empty := resident(l, hub.Program)
	nodes := crowd.Join(l, hub.Rig, fleetSize, manifest)
	allOnline := func() bool {
		return nodes.Connected() && rig.Do(hub.Rig, api.GetStatus, api.None{}).Online == fleetSize
	}

	// By then the hub has dropped any node that cannot keep up its pings, and a
	// node's backoff is that of one that has been connected for long.
	time.Sleep(nodeproto.Silence + time.Second)
	full := resident(l, hub.Program)
	if !allOnline() {
		l.Fatalf("the hub did not keep all %d nodes online", fleetSize)
	}

	began := time.Now()
	hub.Kill()
	hub.Start()
	returned := contender.Poll(l, contender.Patience, allOnline)
	back := report.Figure{Who: contender.Tendril, Value: time.Since(began).Seconds(), GaveUp: !returned}
	again := resident(l, hub.Program)

	perNode := func(before float64, after ...float64) []report.Figure {
		return []report.Figure{{Who: contender.Tendril, Value: (slices.Max(after) - before) / fleetSize / 1000}}
	}
	const what = "10,000 connected nodes: "
	return []report.Row{
		{What: what + "the hub's RSS for each", Unit: report.KB, Target: atMost(100), Figures: perNode(empty.Total, full.Total, again.Total)},
		{What: what + "the hub's RSS for each, anonymous", Unit: report.KB, Figures: perNode(empty.Anonymous, full.Anonymous, again.Anonymous)},
		{What: what + "all back after a hub restart", Unit: report.Seconds, Target: atMost(30), Figures: []report.Figure{back}},
	}
}
