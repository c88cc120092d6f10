package partition

import (
	"slices"
	"strings"
	"time"

	"tendril/simulations/cable"
	"tendril/simulations/rig"
)

// part is what a fault breaks. Two faults go together unless they break the same
// part, and they strike and heal in this order: so a node can start on a full
// disk, and the hub's has room again before the hub returns.
type part int

const (
	link part = iota
	nodeDisk
	hubDisk
	nodeProcess
	hubProcess
	everything
)

type fault struct {
	name string
	part part
	// holdsBack is true if no event reaches the hub while it lasts.
	holdsBack    bool
	strike, heal func()
}

func (w *world) faults() []fault {
	onCable := func(name string, holdsBack bool, c cable.Condition) fault {
		return fault{name, link, holdsBack, func() { w.setCables(c) }, func() { w.setCables(cable.Condition{}) }}
	}
	faults := []fault{
		{"edge kill", nodeProcess, false, w.restartNodes, func() {}},
		{"hub kill", hubProcess, true, func() { w.kill(w.hub.Process) }, w.startHub},
		{"kill barrage", everything, false, w.barrage, func() {}},
		onCable("cut", true, cable.Condition{Cut: true}),
		onCable("stall", true, cable.Condition{Stalled: true}),
		onCable("delay", false, cable.Condition{Delay: 100 * time.Millisecond}),
		onCable("throttle", false, cable.Condition{BytesPerSecond: 256 << 10}),
	}
	if w.disk == nil {
		return faults
	}
	onDisks := func(act func(*rig.Disk)) func() {
		return func() {
			for _, n := range w.nodes {
				act(n.disk)
			}
		}
	}
	return append(faults,
		fault{"edge disk full", nodeDisk, false, onDisks((*rig.Disk).Fill), onDisks((*rig.Disk).Free)},
		fault{"hub disk full", hubDisk, true, w.disk.Fill, w.disk.Free})
}

func (w *world) setCables(c cable.Condition) {
	for _, n := range w.nodes {
		n.Cable.Set(c)
	}
}

func (w *world) kill(p *rig.Process) {
	w.mustBeAlive()
	p.Kill()
	delete(w.running, p)
}

func (w *world) startHub() {
	w.hub.Start()
	w.running[w.hub.Process] = true
}

func (w *world) restartNodes() {
	for _, n := range w.nodes {
		w.kill(n.Process)
		n.Set("output", "0") // as a loss of power would leave it
	}
	for _, n := range w.nodes {
		n.start()
	}
}

// barrage kills either side at random, often while it is still recovering from the last time.
func (w *world) barrage() {
	processes := []*rig.Process{w.hub.Process}
	for _, n := range w.nodes {
		processes = append(processes, n.Process)
	}
	for range 12 {
		victim := processes[w.dice.IntN(len(processes))]
		w.kill(victim)
		victim.Spawn()
		w.running[victim] = true
		time.Sleep(w.upTo(80 * time.Millisecond))
	}
	w.kill(w.hub.Process)
	w.startHub()
	w.restartNodes()
}

// episode is faults that strike together.
type episode []fault

// plan has every fault lead one episode a round, in random order. In every
// second round each has another for company.
func (w *world) plan(faults []fault, events int) (episodes []episode) {
	const eventsPerRound = 50_000
	for round := range (events + eventsPerRound - 1) / eventsPerRound {
		for _, i := range w.dice.Perm(len(faults)) {
			e := episode{faults[i]}
			others := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return f.part == e[0].part || f.part == everything })
			if round%2 == 1 && e[0].part != everything {
				e = append(e, others[w.dice.IntN(len(others))])
			}
			slices.SortFunc(e, func(a, b fault) int { return int(a.part - b.part) })
			episodes = append(episodes, e)
		}
	}
	return episodes
}

func (e episode) breaks(p part) bool {
	return slices.ContainsFunc(e, func(f fault) bool { return f.part == p })
}

func (e episode) kills() bool { return e.breaks(nodeProcess) || e.breaks(everything) }
func (e episode) fills() bool { return e.breaks(nodeDisk) }
func (e episode) holdsBack() bool {
	return slices.ContainsFunc(e, func(f fault) bool { return f.holdsBack })
}

func (e episode) String() string {
	var names []string
	for _, f := range e {
		names = append(names, f.name)
	}
	return strings.Join(names, " and ")
}
