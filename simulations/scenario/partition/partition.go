// Package partition checks that events arrive once and in order (G2), and that
// reflexes need nothing but their device (G5), while all around them breaks.
package partition

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"tendril/simulations/cable"
	"tendril/simulations/rig"
	"tendril/simulations/scenario"
	"tendril/simulations/scenario/ledger"
)

// MinEvents leaves each node enough for every episode.
const MinEvents = 1000

// world is a hub and its nodes. One goroutine drives it.
type world struct {
	t      rig.T
	dice   *rand.Rand
	hub    *rig.Hub
	disk   *rig.Disk // the hub's; nil without full disks
	nodes  []*node
	ledger ledger.Ledger
	struck map[string]int
	// running are the programs that should be.
	running map[*rig.Process]bool
}

// Run is a [scenario.Scenario].
func Run(t rig.T, opts scenario.Options) string {
	w := &world{t: t, dice: rand.New(rand.NewPCG(opts.Seed, 0)), struck: map[string]int{}, running: map[*rig.Process]bool{}}
	var home string
	home, w.disk = w.newHome(opts.FullDisks, 128+opts.Events/4000)
	w.hub = rig.NewHub(t, home, "")
	w.startHub()
	w.addNode("dated", opts.FullDisks, rig.Program(t, "tendril-edge"), "run")
	w.addNode("dateless", opts.FullDisks, rig.Program(t, "tendril-sim"), "edge", "--date-1970")

	faults := w.faults()
	episodes := w.plan(faults, opts.Events)
	// The shares differ by one at most, and add up to all the events.
	left, shares := opts.Events, (len(episodes)+1)*len(w.nodes)
	share := func() int {
		size := left / shares
		left, shares = left-size, shares-1
		return size
	}
	w.beginWithNoDate(share)
	for i, e := range episodes {
		t.Logf("%2d of %d: %v", i+1, len(episodes), e)
		w.play(e, share)
	}
	return w.verdict(append(faults, fault{name: noDate}), opts)
}

func (w *world) newHome(fillable bool, mebibytes int) (string, *rig.Disk) {
	if !fillable {
		return w.t.TempDir(), nil
	}
	disk := rig.NewDisk(w.t, mebibytes)
	return disk.Dir + "/home", disk
}

const noDate = "date 1970"

// beginWithNoDate has the nodes record, react and crash before they first hear from the hub.
func (w *world) beginWithNoDate(share func() int) {
	w.setCables(cable.Condition{Cut: true})
	for _, n := range w.nodes {
		n.start()
		n.feed(share()).finish()
	}
	w.restartNodes()
	// Any sooner, and dating the events by their arrival would pass for right.
	time.Sleep(2 * ledger.Slack)
	w.crossAll()
	w.mustBeBehind()
	w.setCables(cable.Condition{})
	w.struck[noDate]++
}

// play strikes while events are on their way: the first of each share have just
// reached the hub, most are being handed in, and the last come during the faults.
func (w *world) play(e episode, share func() int) {
	w.settle()
	var feeds []*feed
	for _, n := range w.nodes {
		feeds = append(feeds, n.feed(share()))
	}
	for _, f := range feeds {
		f.awaitFirst()
	}
	for _, f := range feeds {
		f.gush()
	}
	if e.kills() && !e.fills() {
		for _, n := range w.nodes {
			n.moveSensor() // so the kill lands before, during or after a firing
		}
	}
	time.Sleep(w.upTo(30 * time.Millisecond))
	for _, f := range e {
		f.strike()
	}
	for _, f := range feeds {
		f.end(e.kills(), e.fills())
	}
	w.crossAll()
	if e.holdsBack() || e.fills() {
		time.Sleep(w.upTo(1500 * time.Millisecond)) // for retries, and a store's own work, to meet the fault
	}
	if e.holdsBack() {
		w.mustBeBehind()
	} else if !e.fills() {
		w.awaitEvents() // through the faults
	}
	for _, f := range e {
		f.heal()
		w.struck[f.name]++
	}
	for _, f := range feeds {
		f.finish()
	}
	if e.fills() {
		w.crossAll() // one whose state can be saved, which settle then vouches for
	}
}

func (w *world) upTo(most time.Duration) time.Duration {
	return time.Duration(w.dice.Int64N(int64(most)))
}

// verdict hands every share in once more, which must store nothing, and then checks the hub's log.
func (w *world) verdict(faults []fault, opts scenario.Options) string {
	for _, n := range w.nodes {
		for _, f := range n.feeds {
			f.repeat()
		}
	}
	w.crossAll() // its event queues behind anything that was stored twice
	w.settle()
	tally, err := w.ledger.Check(w.events("--limit", "0"))
	if err != nil {
		w.t.Errorf("%v", err)
	}
	events, crossed := 0, 0
	for _, n := range w.nodes {
		events, crossed = events+w.ledger.Count(n.ticks), crossed+w.ledger.Count(n.crossings)
	}
	var counts []string
	for _, f := range faults {
		counts = append(counts, fmt.Sprintf("%s %d", f.name, w.struck[f.name]))
	}
	if !opts.FullDisks {
		counts = append(counts, "no full disks (they need Linux with user namespaces)")
	}
	return fmt.Sprintf("%d events and %d reflex crossings: %v; faults: %s", events, crossed, tally, strings.Join(counts, ", "))
}
