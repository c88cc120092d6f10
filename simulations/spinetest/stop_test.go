package spinetest

// Stop means now (G6).

import (
	"context"
	"os"
	"testing"

	"tendril/hub/fleet"
	"tendril/hub/turn"
	"tendril/internal/llm"
	"tendril/nodeproto"
	"tendril/simulations/cable"
	"tendril/simulations/rig"
)

const sleeper = "echo $$ >pid.new; mv pid.new pid; exec sleep 600"

// awaitSleeper returns a function that waits for the sleeping process to be gone.
func (s *site) awaitSleeper() (awaitDeath func()) {
	rig.Await(s.t, "the command to start", func() bool { return s.pi.Get("pid") != "" })
	return func() {
		s.t.Helper()
		rig.Await(s.t, "the command to die", func() bool {
			_, err := os.Stat("/proc/" + s.pi.Get("pid"))
			return err != nil
		})
	}
}

func wantStopped(t *testing.T, answers ...func() rig.Output) {
	t.Helper()
	for _, answer := range answers {
		if outcome := rig.JSON[turn.Outcome](answer().Exits(1)); outcome.Status != turn.Stopped {
			t.Fatalf("outcome = %+v", outcome)
		}
	}
}

func TestStopEndsTheToolAndAllThatWaits(t *testing.T) {
	s := newSite(t, obedient)
	running := s.ask("do " + order("system.run", s.shell(sleeper)) + "\n" + switchOn("led"))
	awaitDeath := s.awaitSleeper()
	queued := s.ask("do " + switchOn("led"))
	other := s.ask("do "+switchOn("fan"), "--session", "other")
	request := s.awaitApproval()
	s.awaitMessages(3)

	s.ask("/stop")().Exits(0, "Stopped (2")
	wantStopped(t, running, queued)
	awaitDeath()
	s.hub.CLI("approvals", "approve", request.ID).OK()
	other().Exits(0, "ok ")

	// What was stopped stays stopped, and the model gets a history that it can take.
	s.hub.Kill()
	s.hub.Start()
	s.ask("hello")().Exits(0, "you said hello")
	s.wantValue("led", "0")
	requests := s.model.Requests()
	history := requests[len(requests)-1].Messages
	wantText(t, history[len(history)-2].Text, "not finished", "/stop")
}

func TestStopCancelsTheModel(t *testing.T) {
	cancelled := make(chan struct{})
	s := newSite(t, func(ctx context.Context, _ llm.Request) (llm.Reply, error) {
		<-ctx.Done()
		close(cancelled)
		return llm.Reply{}, ctx.Err()
	})
	answer := s.ask("think hard")
	s.awaitRequests(1)
	s.ask("/stop")().OK()
	wantStopped(t, answer)
	<-cancelled
}

func TestAHaltEndsEverything(t *testing.T) {
	s := newSite(t, obedient)
	s.hub.CLI("call", "pi", "output.set", "device=fan", "value=1").OK()
	args, _ := nodeproto.Marshal(s.shell(sleeper))
	command := rig.Begin(t, s.hub.Command("call", "pi", "system.run", "--args", string(args)))
	awaitDeath := s.awaitSleeper()
	asking := s.ask("do " + switchOn("heater"))
	request := s.awaitApproval()

	s.hub.CLI("halt").Exits(0, "1 of 1")
	s.wantValue("fan", "0")
	command().Exits(1, "halted")
	awaitDeath()
	wantStopped(t, asking)
	s.hub.CLI("approvals", "approve", request.ID, "--yes").Exits(1)

	// It is state: both sides keep it, and a node that joins later gets it too.
	s.hub.Kill()
	s.pi.Kill()
	s.hub.Start()
	s.pi.Spawn()
	s.hub.StartEdge("late", "")
	s.hub.AwaitOnline("pi", true)
	wantError(t, s.hub.Client.Call(t.Context(), "pi", "output.set", ledOn, false).Error, nodeproto.CodeHalted, nodeproto.NotRun)
	s.hub.CLI("call", "pi", "sensor.read", "device=temp").Exits(0, "21.5")
	s.ask("do /resume")().OK() // a model's words are no slash command

	s.hub.CLI("resume", "pi").OK()
	s.hub.CLI("call", "pi", "output.set", "device=led", "value=1").OK()
	if !s.hub.Node("late").Halted {
		t.Error("the node that joined later is not halted")
	}
}

func TestAnOfflineNodeIsListedAndHaltedWhenItReturns(t *testing.T) {
	s := newSite(t, obedient)
	s.hub.CLI("call", "pi", "output.set", "device=fan", "value=1").OK()
	s.pi.Cable.Set(cable.Condition{Cut: true})
	s.hub.AwaitOnline("pi", false)
	report := rig.JSON[fleet.HaltReport](s.hub.CLI("halt", "pi", "--json").Exits(1, "pi: offline"))
	if len(report.Confirmed) != 0 || len(report.Unconfirmed) != 1 {
		t.Errorf("report = %+v", report)
	}
	s.wantValue("fan", "1")
	s.hub.Kill()
	s.hub.Start()
	s.pi.Cable.Set(cable.Condition{})
	s.pi.AwaitValue("fan", "0")
}

func TestTheNodeKeepsAHaltThatTheHubForgot(t *testing.T) {
	s := newSite(t, obedient)
	s.hub.CLI("halt").OK()
	s.pi.Kill()
	s.hub.Kill()
	s.pi.Spawn()
	hub := s.takeOverHub() // it says that nothing is halted
	halt := hub.hello.Status.Halt
	wantError(t, hub.send(hub.call("output.set", ledOn)), nodeproto.CodeHalted, nodeproto.NotRun)

	if hub.state(nodeproto.Halt{Epoch: halt.Epoch + 1}).Halt.Halted {
		t.Fatal("a newer resume did not end the halt")
	}
	if err := hub.send(hub.call("output.set", ledOn)); err != nil {
		t.Fatal(err)
	}
}
