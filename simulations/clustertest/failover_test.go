//go:build unix

package clustertest

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"tendril/hub/api"
	"tendril/hub/audit"
	"tendril/hub/fleet"
	"tendril/hub/sessions"
	"tendril/internal/llm"
	"tendril/simulations/cable"
	"tendril/simulations/rig"
)

func TestAnotherHubTakesOverFromOneThatIsKilled(t *testing.T) {
	s := newSite(t, obedient)
	a, b := s.start("a"), s.start("b")
	near, far := s.edge("near", a), s.edge("far", b)
	slow := shell(far, "echo ran >>marks; exec sleep 20")
	answer := s.ask(b, "do "+slow+"\n"+slow) // the model even tries again
	far.AwaitValue("marks", "ran")

	killed := time.Now()
	a.Kill()
	near.Set("door", "1")
	s.awaitNodes(b, "near", "far")
	if took := time.Since(killed); took > 10*time.Second {
		t.Errorf("service was back after %v", took)
	}
	answer().Exits(0, "not run again")
	if results := s.transcript("main", sessions.Result); !strings.Contains(results[0].Text, "outcome: unknown") || far.Get("marks") != "ran" {
		t.Errorf("marks %q, results %+v", far.Get("marks"), results)
	}
	rig.Await(t, "the event", func() bool {
		return strings.Count(b.CLI("events", "--name", "opened", "--json").OK().Stdout, `"near"`) == 1
	})
	b.CLI("cluster", "status").Exits(1, "Term 2 is led by b", "the hub a has been silent")

	// Each hub has its own chain, and any shows and verifies all.
	chains := map[string]bool{}
	for _, entry := range rig.Do(b.Hub, api.ListAudit, api.Latest{Limit: 1000}) {
		chains[entry.Hub] = true
	}
	if report := rig.JSON[audit.Report](b.CLI("audit", "verify", "--json").OK()); len(chains) != 2 || report.Hubs["a"].Seq == 0 || report.Hubs["b"] != report.Head {
		t.Errorf("chains %v, report %+v", chains, report)
	}
}

func TestAPausedHubDoesNothingWhenItWakes(t *testing.T) {
	var asked, letters atomic.Int32
	frozen := make(chan struct{})
	s := newSite(t, func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		// The first two answers wait in the paused hub's sockets.
		if asked.Add(1) <= 2 {
			select {
			case <-frozen:
			case <-ctx.Done():
			}
		}
		return obedient(ctx, req)
	})
	inbox := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { letters.Add(1) }))
	t.Cleanup(inbox.Close)
	s.more = fmt.Sprintf("channels: [{id: out, type: webhook, url: %q}]\n", inbox.URL)
	a, b := s.start("a"), s.start("b")
	pi := s.edge("pi", b)
	doing, saying := s.ask(b, "do "+shell(pi, "echo ran >>marks")), s.ask(a, "hello", "--session", "talk", "--deliver=out")
	rig.Await(t, "both turns to reach the model", func() bool { return asked.Load() == 2 })

	a.Freeze()
	close(frozen)
	doing().OK()
	rig.Await(t, "the reply to be sent", func() bool { return letters.Load() > 0 })
	a.Signal(syscall.SIGCONT)
	saying().Exits(0, "you said hello")
	a.AwaitLog("no longer leading")
	s.awaitNodes(a, "pi")

	ended := append(s.transcript("main", sessions.Outcome), s.transcript("talk", sessions.Outcome)...)
	if intents := s.transcript("main", sessions.Intent); pi.Get("marks") != "ran" || letters.Load() != 1 || len(ended) != 2 || len(intents) != 1 {
		t.Errorf("marks %q, %d letters, intents %+v, outcomes %+v", pi.Get("marks"), letters.Load(), intents, ended)
	}
}

func TestAHaltNeedsNoQuorum(t *testing.T) {
	s := newSite(t, obedient)
	a, b := s.start("a"), s.start("b")
	here, there := s.edge("here", b), s.edge("there", a)
	for _, name := range []string{"here", "there"} {
		b.CLI("call", name, "output.set", "device=led", "value=1").OK()
	}
	rig.Await(t, "the roster", func() bool { return strings.Contains(rig.Read(s.shared+"/cluster/roster.json"), "there") })
	s.awaitNodes(b, "there")

	b.toNATS.Set(cable.Condition{Cut: true})
	rig.Await(t, "/healthz to say why", func() bool {
		code, text := s.get(b.URL + "/healthz")
		return code == http.StatusServiceUnavailable && strings.Contains(text, "no quorum")
	})
	b.CLI("agent", "-m", "hello").Exits(1, "no quorum")
	b.CLI("resume").Exits(1, "no quorum")
	b.CLI("cluster", "status").Exits(1, "no quorum")
	b.CLI("halt", "nobody").Exits(1, "unknown node")
	here.Set("door", "1")
	report := rig.JSON[fleet.HaltReport](b.CLI("halt", "--json").Exits(1, "there"))
	if len(report.Confirmed) != 1 || here.Get("led") != "0" || there.Get("led") != "1" {
		t.Fatalf("leds %s and %s, report %+v", here.Get("led"), there.Get("led"), report)
	}

	// It outlives even a crash of the hub that took it.
	b.Kill()
	b.toNATS.Set(cable.Condition{})
	b.Start()
	there.AwaitValue("led", "0")
	s.awaitNodes(b, "here", "there")
	a.CLI("call", "here", "output.set", "device=led", "value=1").Exits(1, "halted")
	a.CLI("audit").Exits(0, "given at the hub b")
	rig.Await(t, "the event", func() bool {
		return strings.Count(a.CLI("events", "--name", "opened", "--json").OK().Stdout, `"here"`) == 1
	})
	b.CLI("resume").OK()
	a.CLI("call", "here", "output.set", "device=led", "value=1").OK()
}

func TestNodesLeaveALeaderThatIsCutOff(t *testing.T) {
	s := newSite(t, obedient)
	a := s.prepare("a")
	manager := a.Manage()
	a.Start()
	b := s.start("b")
	s.edge("pi", a)
	cut := time.Now()
	a.toNATS.Set(cable.Condition{Stalled: true})
	rig.Await(t, "the takeover", func() bool { return b.status().Leader == "b" })
	s.awaitNodes(b, "pi")
	if took := time.Since(cut); took > 25*time.Second {
		t.Errorf("service was back after %v", took)
	}
	manager.AwaitFed() // no restart would bring NATS back
	a.toNATS.Set(cable.Condition{})
	s.awaitNodes(a, "pi")
	if manager.AwaitFed(); strings.Contains(a.Log(), "the watchdog was not fed") {
		t.Error("the loss of NATS counted against the hub")
	}
}
