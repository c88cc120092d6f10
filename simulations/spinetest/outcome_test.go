package spinetest

// An accepted message ends in one recorded outcome (G1).

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"tendril/hub/sessions"
	"tendril/hub/turn"
	"tendril/internal/llm"
	"tendril/internal/llm/llmtest"
	"tendril/simulations/rig"
)

// stuck is a model that does not answer until it is freed.
type stuck struct{ freed atomic.Bool }

func (m *stuck) script(ctx context.Context, req llm.Request) (llm.Reply, error) {
	if !m.freed.Load() {
		<-ctx.Done()
		return llm.Reply{}, ctx.Err()
	}
	return obedient(ctx, req)
}

func (s *site) awaitRequests(count int) {
	s.t.Helper()
	rig.Await(s.t, "the model to be asked", func() bool { return len(s.model.Requests()) >= count })
}

func TestAcceptedMessagesSurviveARestart(t *testing.T) {
	for name, end := range map[string]func(*rig.Process){"kill": (*rig.Process).Kill, "stop": (*rig.Process).Stop} {
		t.Run(name, func(t *testing.T) {
			var model stuck
			s := newSite(t, model.script)
			first := s.ask("one", "--id", "first")
			s.awaitRequests(1)
			second := s.ask("do " + switchOn("led"))
			s.awaitMessages(2)
			s.hub.CLI("nodes", "invite").OK() // a later write, so the second message's is done

			end(s.hub.Process)
			model.freed.Store(true)
			s.hub.Start()
			first().Exits(0, "you said one")
			second().Exits(0, "ok ") // it waited for the node to come back
			s.wantValue("led", "1")

			// The id makes sending again safe, even after another restart.
			s.hub.Kill()
			s.hub.Start()
			s.ask("one", "--id", "first")().Exits(0, "you said one")
			s.hub.CLI("agent", "--id", "first").Exits(0, "you said one")
			said, ended := transcript(t, s.hub, "main", sessions.User), transcript(t, s.hub, "main", sessions.Outcome)
			if len(said) != 2 || said[0].Text != "one" || len(ended) != 2 || len(s.model.Requests()) != 4 {
				t.Errorf("%d requests; said %+v; ended %+v", len(s.model.Requests()), said, ended)
			}
		})
	}
}

func TestAChangeInFlightIsNotRunAgain(t *testing.T) {
	s := newSite(t, obedient)
	// The model even tries again, after it has been told.
	slow := order("system.run", s.shell("echo ran >>marks; exec sleep 20"))
	answer := s.ask("do " + slow + "\n" + slow)
	s.pi.AwaitValue("marks", "ran")
	s.hub.Kill()
	s.hub.Start()

	answer().Exits(0, "not run again")
	wantText(t, transcript(t, s.hub, "main", sessions.Result)[0].Text, "outcome: unknown")
	s.wantValue("marks", "ran")
}

func TestAnApprovalIsAskedForAgainAfterACrash(t *testing.T) {
	s := newSite(t, obedient)
	answer := s.ask("do " + switchOn("fan"))
	before := s.awaitApproval()
	s.hub.Kill()
	s.hub.Start()
	after := s.awaitApproval()
	s.hub.CLI("approvals", "approve", before.ID).Exits(1, "no request")
	s.hub.CLI("approvals", "approve", after.ID).OK()
	answer().Exits(0, "ok ")
}

func TestATurnIsResumedThreeTimesAtMost(t *testing.T) {
	var model stuck
	s := newSite(t, model.script)
	answer := s.ask("poison")
	for tries := 1; tries <= 4; tries++ {
		s.awaitRequests(tries)
		s.hub.Kill()
		s.hub.Start()
	}
	if outcome := rig.JSON[turn.Outcome](answer().Exits(1, "given up")); outcome.Status != turn.Failed || len(s.model.Requests()) != 4 {
		t.Errorf("%d requests, outcome %+v", len(s.model.Requests()), outcome)
	}
}

func TestEveryEndingIsRecorded(t *testing.T) {
	s := newSite(t, func(_ context.Context, req llm.Request) (llm.Reply, error) {
		switch said, results := llmtest.LastTurn(req); said {
		case "break":
			return llm.Reply{}, context.DeadlineExceeded
		case "repeat":
			return llmtest.Call("nodes", "{}"), nil
		case "wander":
			return llmtest.Call("nodes", `{"search":"`+strings.Repeat("x", len(results))+`"}`), nil
		}
		return llmtest.Say(""), nil
	})
	s.ask("hush")().OK()
	s.ask("break")().Exits(1, "test/model")
	s.ask("repeat")().Exits(1, "kept repeating")
	s.ask("wander")().Exits(1, "16 steps")
	var got []string
	for _, entry := range transcript(t, s.hub, "main", sessions.Outcome) {
		got = append(got, string(entry.Status))
	}
	if strings.Join(got, " ") != "silent failed failed failed" {
		t.Errorf("outcomes: %v", got)
	}
}
