package partition

import (
	"fmt"
	"strconv"
	"time"

	"tendril/edge/control"
	"tendril/simulations/rig"
	"tendril/simulations/scenario/ledger"
)

// config has the sensor count its own crossings, so that each reflex event says
// which one it is for. Neither level is the safe one, so the output shows that a
// reflex has seen the sensor since the last start.
const config = `
devices:
  - {id: sensor, driver: file, path: $WORLD/sensor, every: 20ms}
  - {id: output, driver: file, path: $WORLD/output, writable: true, safe: 0}
reflexes:
  - {id: even, when: sensor.value % 2 == 0, do: [{command: output.set, args: {device: output, value: 1}}]}
  - {id: odd, when: sensor.value % 2 == 1, do: [{command: output.set, args: {device: output, value: 2}}]}
`

type node struct {
	*rig.Edge
	w    *world
	disk *rig.Disk // nil without full disks
	// ticks are the events that are handed in, and crossings the reflexes' own.
	ticks, crossings ledger.Series
	feeds            []*feed
	// moved is when the sensor last changed.
	moved time.Time
}

func (w *world) addNode(name string, fillable bool, argv ...string) {
	home, disk := w.newHome(fillable, 64)
	n := &node{
		Edge: rig.NewEdge(w.t, name, home, config), w: w, disk: disk,
		ticks: ledger.Series{Node: name, Name: tick}, crossings: ledger.Series{Node: name, Name: crossing},
	}
	n.JoinByCable(w.hub)
	n.Argv = argv
	n.moveSensor()
	w.nodes = append(w.nodes, n)
}

// start returns once the reflex has set the output, and events can be handed in.
func (n *node) start() {
	n.Spawn()
	n.w.running[n.Process] = true
	n.awaitOutput()
	n.w.await(n.Name+" to take events", func() bool {
		conn, err := control.Dial(n.Home)
		return err == nil && conn.Close() == nil
	})
}

func (n *node) moveSensor() {
	n.moved = time.Now()
	n.Set("sensor", strconv.Itoa(n.w.ledger.Count(n.crossings)+1))
}

func (n *node) awaitOutput() {
	sensor, _ := strconv.Atoi(n.Get("sensor"))
	n.w.await(fmt.Sprintf("the output of %s to follow crossing %d", n.Name, sensor), func() bool { return n.Get("output") == strconv.Itoa(1+sensor%2) })
	if sensor > n.w.ledger.Count(n.crossings) {
		n.w.ledger.Add(n.crossings, 1, n.moved, time.Now())
	}
}

func (w *world) crossAll() {
	for _, n := range w.nodes {
		n.moveSensor()
		n.awaitOutput()
	}
}
