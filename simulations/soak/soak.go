// Package soak keeps a real hub and a fleet of real nodes at work while things break
// around them. It only acts and takes notes; package verdict does the judging.
package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"tendril/hub/api"
	"tendril/hub/client"
	"tendril/simulations/rig"
	"tendril/simulations/soak/verdict"
)

// patience is how long anything is waited for. Only a failure waits that long.
const patience = 3 * time.Minute

// MaxDuration keeps the record, which is in memory, to a few GiB.
const MaxDuration = 6 * time.Hour

// Options shape one run.
type Options struct {
	// Duration is how long faults go on. Each kind strikes once, even if that takes longer.
	Duration time.Duration
	// Nodes is from [MinNodes] to [MaxNodes].
	Nodes int
	// Seed decides the faults, their order and the load. The programs' own timing still varies.
	Seed uint64
	// FullDisks needs what [rig.NewDisk] does.
	FullDisks bool
}

// Report is what came of a run.
type Report struct {
	Record verdict.Record
	Faults map[verdict.Fault]int
}

// site is the hub, its nodes and its model.
type site struct {
	Options
	t     rig.T
	began time.Time
	marks string // the file
	ids   atomic.Int64

	hub     *rig.Hub
	hubDisk *rig.Disk
	model   *model
	// hubUp is held by faults of the hub, and shared by the drills that need it.
	hubUp sync.RWMutex

	probes  []*probe
	updated []*rig.Edge
	hosts   []*host
	nodes   []*node // all of them
	wired   []*node // those with devices

	mu     sync.Mutex
	report Report
}

// Run fails t if a program dies or the site does not recover. Whether the
// guarantees held is for [verdict.Judge] to say.
func Run(t rig.T, opts Options) Report {
	s := &site{Options: opts, t: t}
	s.report = Report{Faults: map[verdict.Fault]int{}, Record: verdict.Record{FullDisks: opts.FullDisks, Long: opts.Duration >= longEnough}}
	maker := s.build()
	s.began = time.Now()
	s.logf("%d nodes are online", len(s.nodes))

	gathering, endGathering := context.WithCancel(t.Context())
	defer endGathering()
	done := make(chan *gathered, 1)
	go func() { done <- s.gather(gathering) }()

	ctx, endLoad := context.WithCancel(t.Context())
	defer endLoad()
	var load, faults sync.WaitGroup
	s.startLoad(ctx, &load)
	load.Go(func() { s.measure(ctx) })
	faults.Go(s.shakeSite)
	faults.Go(func() { s.rollOut(maker) })
	deck := s.probeDrills()
	for i, p := range s.probes {
		faults.Go(func() { p.drill(deck, i) })
	}
	faults.Wait()
	s.logf("the faults are over")
	// The load goes on meanwhile, or a late backlog could be the oldest in the history, and expire as it arrives.
	s.awaitFleet()
	s.lookBack()
	endLoad()
	load.Wait()

	s.logf("the hub's home, in MiB: %s", diskByPart(s.hub.Home))
	s.haltFleet()
	s.collect(func() *gathered { endGathering(); return <-done })
	return s.report
}

// note changes the record.
func (s *site) note(change func(*verdict.Record)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.report.Record)
}

func (s *site) announce(fault verdict.Fault, victim string) {
	s.logf("%s: %s", victim, fault)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.report.Faults[fault]++
}

func (s *site) logf(format string, args ...any) {
	s.t.Logf("%5.0f s  "+format, append([]any{s.age().Seconds()}, args...)...)
}

func (s *site) age() time.Duration { return time.Since(s.began) }
func (s *site) over() bool         { return s.age() >= s.Duration || s.t.Context().Err() != nil }

// dice returns the random numbers of one actor, so that no actor's pace changes another's choices.
func (s *site) dice(actor string) *rand.Rand {
	var stream uint64
	for _, c := range actor {
		stream = 131*stream + uint64(c)
	}
	return rand.New(rand.NewPCG(s.Seed, stream))
}

func pick[T any](dice *rand.Rand, from []T) T { return from[dice.IntN(len(from))] }

// linger lets a fault or a calm last, for less in a short run.
func (s *site) linger(dice *rand.Rand) {
	const most = 20 * time.Second // more than the silence after which a link is given up
	sleep(s.t.Context(), time.Duration(dice.Float64()*float64(min(most, s.Duration/15))))
}

// sleep reports whether ctx outlasted it.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// within reports whether done came true in time.
func (s *site) within(limit time.Duration, done func() bool) bool {
	deadline := time.Now().Add(limit)
	for pause := 5 * time.Millisecond; !done(); pause = min(2*pause, 250*time.Millisecond) {
		if !sleep(s.t.Context(), pause) {
			s.t.Fatalf("the run was cut short")
		} else if time.Now().After(deadline) {
			return done()
		}
	}
	return true
}

func (s *site) await(what string, done func() bool) {
	if !s.within(patience, done) {
		s.t.Fatalf("gave up waiting for %s", what)
	}
}

// insist calls an endpoint until the hub is there to answer it.
func insist[In, Out any](s *site, e api.Endpoint[In, Out], in In) (out Out) {
	var err error
	if !s.within(patience, func() bool {
		out, err = client.Do(s.t.Context(), s.hub.Client, e, in)
		return err == nil
	}) {
		s.t.Fatalf("the hub would not answer %v: %v", e, err)
	}
	return out
}

// awaitOnline returns since when the node has been. It may be the last of a fleet that dials all at once.
func (s *site) awaitOnline(name string) (since time.Time) {
	if !s.within(patience*time.Duration(1+s.Nodes/250), func() bool {
		n := insist(s, api.GetNode, api.Named{Node: name})
		since = n.Since
		return n.Online
	}) {
		s.t.Fatalf("gave up waiting for %s to be online", name)
	}
	return since
}

func (s *site) awaitFleet() {
	s.awaitAll("to be online", func() int { return insist(s, api.GetStatus, api.None{}).Online })
}

// awaitAll waits until count is that of the nodes, for as long as it keeps rising.
func (s *site) awaitAll(what string, count func() int) {
	for most := 0; most < s.Nodes; {
		s.await(fmt.Sprintf("more than %d of %d nodes %s", most, s.Nodes, what), func() bool {
			before := most
			most = max(most, count())
			return most > before
		})
	}
}

// kill also fails if the program has died by itself.
func (s *site) kill(p *rig.Process) {
	if !p.Alive() {
		s.t.Fatalf("%s has died by itself", p.Argv[0])
	}
	p.Kill()
}
