package soak

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"tendril/hub/api"
	"tendril/hub/client"
	"tendril/hub/history"
	"tendril/hub/turn"
	"tendril/simulations/rig"
	"tendril/simulations/soak/verdict"
)

// gatherEvery is far less than the hub keeps anything for.
const gatherEvery = 2 * time.Second

// gathered is what has been read of the hub's history and transcripts before it expired.
type gathered struct {
	events []verdict.Event
	after  string         // the id of the last event
	latest map[string]int // by node
	// outcomes has how often each line has stood in one transcript at once.
	outcomes map[outcome]int
}

type outcome struct{ Turn, Type, Status, Time string }

// gather reads along until ctx ends.
func (s *site) gather(ctx context.Context) *gathered {
	g := &gathered{latest: map[string]int{}, outcomes: map[outcome]int{}}
	for sleep(ctx, gatherEvery) {
		s.catchUp(ctx, g)
	}
	return g
}

// lookBack reads the events a second time, which shows whether the young ones have stayed.
func (s *site) lookBack() {
	s.await("the hub to list its events", func() bool {
		var stored []verdict.Event
		began := s.age()
		err := s.readEvents(s.t.Context(), "", func(_ string, e verdict.Event) { stored = append(stored, e) })
		s.note(func(r *verdict.Record) { r.Stored, r.LookedBack, r.YoungSince = stored, began, s.age()-s.life()/2 })
		return err == nil
	})
}

// catchUp reads what it can, since the hub may be away.
func (s *site) catchUp(ctx context.Context, g *gathered) {
	s.readOutcomes(g)
	_ = s.readEvents(ctx, g.after, func(id string, e verdict.Event) {
		g.events = append(g.events, e)
		g.after, g.latest[e.Node] = id, max(g.latest[e.Node], e.Number)
	})
}

func (s *site) readEvents(ctx context.Context, after string, see func(id string, e verdict.Event)) error {
	return client.Follow(ctx, s.hub.Client, api.ListEvents, api.EventQuery{Name: tick, After: after}, func(e history.Event) error {
		var data tickData
		if json.Unmarshal(e.Data, &data) != nil || data.Padding != padding {
			data.N = 0 // which no node has accepted
		}
		see(e.ID, verdict.Event{Node: e.Node, Number: data.N, Seen: s.age()})
		return nil
	})
}

// readOutcomes reads the transcripts as any program could. A line may be torn, or half written.
func (s *site) readOutcomes(g *gathered) {
	paths, err := filepath.Glob(filepath.Join(s.hub.Home, "agents", "*", "sessions", "*.jsonl"))
	rig.Check(s.t, err)
	for _, path := range paths {
		times := map[outcome]int{}
		for line := range strings.Lines(rig.Read(path)) {
			if o := (outcome{}); json.Unmarshal([]byte(line), &o) == nil && o.Type == "outcome" {
				times[o]++
				g.outcomes[o] = max(g.outcomes[o], times[o])
			}
		}
	}
}

// collect completes the record, once all is quiet. It is what stops the gathering.
func (s *site) collect(stop func() *gathered) {
	r := &s.report.Record
	r.Accepted = map[string]int{}
	for _, n := range s.wired {
		// This settles an event whose fate was unknown, and queues behind all the others.
		s.await(n.name+" to take a last event", n.emit)
		r.Accepted[n.name] = n.accepted
	}
	g := stop()
	s.within(patience, func() bool {
		s.catchUp(s.t.Context(), g)
		return !slices.ContainsFunc(s.wired, func(n *node) bool { return g.latest[n.name] < n.accepted })
	})
	r.History, r.Marks, r.Endings = g.events, s.marked(), map[string][]string{}
	for o, times := range g.outcomes {
		r.Endings[o.Turn] = append(r.Endings[o.Turn], slices.Repeat([]string{o.Status}, times)...)
	}
	if verified := s.hub.CLI("audit", "verify"); verified.Code != 0 {
		r.AuditProblems = verified.Stdout + verified.Stderr
	}
	s.askAgain(r)
}

// askAgain looks for the outcomes that no transcript has, after a kill so that none is merely in memory.
func (s *site) askAgain(r *verdict.Record) {
	restart := sync.OnceFunc(func() { s.kill(s.hub.Process); s.hub.Start() })
	for i, c := range r.Chats {
		if !c.Accepted || len(r.Endings[c.ID]) > 0 {
			continue
		}
		restart()
		err := client.Follow(s.t.Context(), s.hub.Client, api.WatchMessage, api.Identified{ID: c.ID}, func(event turn.Event) error {
			if event.Done != nil {
				r.Chats[i].Later = string(event.Done.Status)
			}
			return nil
		})
		s.logf("%s is in no transcript; by its id it is %q (error: %v)", c.ID, r.Chats[i].Later, err)
	}
}

func (s *site) marked() map[string]int {
	marks := map[string]int{}
	for line := range strings.Lines(rig.Read(s.marks)) {
		mark, _, _ := strings.Cut(line, " ")
		marks[mark]++
	}
	return marks
}
