package soak

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"tendril/hub/api"
	"tendril/hub/turn"
	"tendril/nodeproto"
	"tendril/simulations/cable"
	"tendril/simulations/rig"
	"tendril/simulations/soak/verdict"
)

// The drills that only probes go through.
const (
	late    verdict.Fault = "late command"
	stopped verdict.Fault = "/stop"
	halted  verdict.Fault = "halt"
)

// probe is a tendril-edge with a cable and a disk of its own, which goes through one drill after another.
type probe struct {
	*node
	edge *rig.Edge
	disk *rig.Disk // nil without full disks
}

// probeDrills returns them shuffled.
func (s *site) probeDrills() []verdict.Fault {
	deck := []verdict.Fault{killed, verdict.Cut, stalled, slowed, late, stopped, halted}
	if s.FullDisks {
		deck = append(deck, verdict.DiskFull)
	}
	s.dice("deck").Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	return deck
}

// drill plays the probe's share of the deck, and then any of it until the time is up.
func (p *probe) drill(deck []verdict.Fault, seat int) {
	dice := p.dice(p.name)
	for i := seat; i < len(deck) || !p.over(); i += probeCount {
		fault := pick(dice, deck)
		if i < len(deck) {
			fault = deck[i]
		}
		p.announce(fault, p.name)
		switch fault {
		case late:
			p.withHub(p.sendLate)
		case stopped:
			p.withHub(p.stopModel)
			p.withHub(p.stopTool)
		case halted:
			p.withHub(p.halt)
		default:
			p.endure(dice, fault)
		}
		p.cross()
		p.linger(dice)
	}
}

// endure has the node react and take events in a fault, and now and then be killed in it too.
func (p *probe) endure(dice *rand.Rand, fault verdict.Fault) {
	if fault == verdict.DiskFull {
		defer p.fill(p.disk, 2<<20)()
	}
	p.edge.Cable.Set(linkFaults[fault])
	defer p.edge.Cable.Set(cable.Condition{})
	p.under.Store(fault)
	defer p.under.Store(calm)
	p.cross()
	p.emit()
	p.linger(dice)
	if fault == verdict.Cut {
		p.await("a command to be refused", func() bool { return p.call(verdict.Call{}, 0).Code == string(nodeproto.CodeOffline) })
	}
	if dice.IntN(3) == 0 || fault == killed {
		p.restart()
		p.cross()
	}
}

func (p *probe) restart() {
	starts := func() int { return strings.Count(p.edge.Log(), "node started") }
	p.kill(p.edge.Process)
	before := starts()
	p.edge.Spawn()
	p.await(p.name+" to start", func() bool { return starts() > before })
}

// withHub keeps the hub's faults away from a drill, and repeats it if a busy machine
// has spoilt it. The drill is given a way to tell whether its link has held.
func (p *probe) withHub(drill func(linked func() bool) (done bool)) {
	p.hubUp.RLock()
	defer p.hubUp.RUnlock()
	for range 4 {
		since := p.awaitOnline(p.name)
		if drill(func() bool { return p.awaitOnline(p.name).Equal(since) }) {
			return
		}
	}
}

func (p *probe) sendLate(func() bool) bool {
	const held = nodeproto.StartWithin + 500*time.Millisecond
	p.edge.Cable.Set(cable.Condition{Delay: held})
	defer p.edge.Cable.Set(cable.Condition{})
	said := p.call(verdict.Call{Held: held}, 0)
	p.edge.Cable.Set(cable.Condition{Cut: true}) // or a call still on its way would be let through early
	p.await(p.name+" to be offline", func() bool { return !insist(p.site, api.GetNode, api.Named{Node: p.name}).Online })
	return said.Outcome == verdict.OK || said.Code == string(nodeproto.CodeExpired)
}

// running reports whether the command that left a mark still is.
func (s *site) running(mark string) bool {
	pid := s.process(mark)
	_, err := os.Stat("/proc/" + pid)
	return pid != "" && err == nil
}

// interrupt begins some work, orders it to stop once it is busy, and notes whether it does.
func (p *probe) interrupt(s verdict.Stop, begin func(), busy, order, linked func() bool) bool {
	var work sync.WaitGroup
	defer work.Wait()
	work.Go(begin)
	if !p.within(reactWithin, busy) || !order() {
		return false
	}
	if s.Ended = p.within(reactWithin, func() bool { return !busy() }); !linked() {
		return false // the order may never have reached the node
	}
	p.note(func(r *verdict.Record) { r.Stops = append(r.Stops, s) })
	return true
}

func (p *probe) stopChat(id string, work verdict.Work, order string, busy, linked func() bool) bool {
	defer p.reset(id)
	begin := func() { p.chat(verdict.Chat{ID: id}, id, order) }
	return p.interrupt(verdict.Stop{ID: id, Work: work}, begin, busy, func() bool {
		_, err := p.hub.Client.Say(p.t.Context(), api.Message{Session: id, Text: "/stop"}, func(turn.Event) {})
		return err == nil
	}, linked)
}

func (p *probe) stopModel(linked func() bool) bool {
	id := p.newID("chat")
	return p.stopChat(id, verdict.ModelCall, ponder, func() bool {
		_, busy := p.model.pondering.Load(id)
		return busy
	}, linked)
}

func (p *probe) stopTool(linked func() bool) bool {
	id := p.newID("chat")
	return p.stopChat(id, verdict.ToolCall, p.order(id, 2*reactWithin), func() bool { return p.running(id) }, linked)
}

// halt halts the node in the middle of a command and on a full disk, and then restarts it with no hub.
func (p *probe) halt(linked func() bool) bool {
	p.cross()
	if p.FullDisks {
		defer p.fill(p.disk, 2<<20)()
	}
	target, id := api.HaltTarget{Node: p.name}, p.newID("call")
	defer p.await(p.name+" to resume", func() bool { return len(insist(p.site, api.Resume, target).Confirmed) > 0 })
	if !p.interrupt(verdict.Stop{ID: id, Work: verdict.ClientCommand},
		func() { p.call(verdict.Call{ID: id}, 2*reactWithin) },
		func() bool { return p.running(id) },
		func() bool { return slices.Contains(insist(p.site, api.Halt, target).Confirmed, p.name) }, linked) {
		return false
	}
	p.lookHalted(false)
	p.call(verdict.Call{Halted: true}, 0)

	p.edge.Cable.Set(cable.Condition{Cut: true})
	defer p.edge.Cable.Set(cable.Condition{})
	p.restart()
	p.moveSensor()
	p.within(2*time.Second, func() bool { return p.level("output") != "0" }) // time for a reflex to do wrong
	p.lookHalted(true)
	return true
}

func (n *node) lookHalted(restarted bool) {
	seen := verdict.Halt{Node: n.name, Level: n.level("output"), Restarted: restarted}
	n.note(func(r *verdict.Record) { r.Halts = append(r.Halts, seen) })
}

// haltFleet halts every node at once.
func (s *site) haltFleet() {
	confirmed := map[string]bool{}
	s.awaitAll("to confirm a halt", func() int {
		for _, name := range insist(s, api.Halt, api.HaltTarget{}).Confirmed {
			confirmed[name] = true
		}
		return len(confirmed)
	})
	for _, n := range s.wired {
		n.lookHalted(false)
	}
}
