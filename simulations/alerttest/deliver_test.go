package alerttest

import (
	"context"
	"sync/atomic"
	"testing"

	"tendril/internal/llm"
	"tendril/internal/llm/llmtest"
	"tendril/simulations/rig"
)

func TestReplyIsDeliveredAfterACrashMidTurn(t *testing.T) {
	in := newInbox(t)
	var asked atomic.Int32
	model := llmtest.Start(t, func(ctx context.Context, _ llm.Request) (llm.Reply, error) {
		if asked.Add(1) == 1 {
			<-ctx.Done()
		}
		return llmtest.Say("the answer"), ctx.Err()
	})
	hub := rig.StartHub(t, rig.Model(model.URL)+in.config)
	rig.Begin(t, hub.Command("agent", "-m", "a question", "--deliver", "hook:owner"))
	rig.Await(t, "the model to be asked", func() bool { return asked.Load() == 1 })
	hub.Kill()
	hub.Start()
	if to := in.await("the answer").To; to != "owner" {
		t.Errorf("it went to %q", to)
	}
	awaitDelivered(t, hub)
	in.once("the answer")
}

func TestReplyWaitsForItsChannel(t *testing.T) {
	in := newInbox(t)
	model := llmtest.Start(t, func(context.Context, llm.Request) (llm.Reply, error) { return llmtest.Say("the answer"), nil })
	hub := rig.StartHub(t, rig.Model(model.URL)+in.config)
	hub.CLI("agent", "-m", "a question", "--deliver", "hock").Exits(1, `did you mean "hook"?`)
	in.down.Store(true)
	hub.CLI("agent", "-m", "a question", "--deliver", "hook").OK()
	rig.Await(t, "an attempt", func() bool { return in.refused.Load() > 0 })
	hub.CLI("deliveries").Exits(0, "waiting", "the answer")
	hub.CLI("alerts", "test", "hook").Exits(1, "503")
	hub.Kill()
	hub.Start()
	in.down.Store(false)
	in.await("the answer")

	awaitDelivered(t, hub)
	hub.Kill()
	hub.Start()
	hub.CLI("alerts", "test", "hook").OK()
	awaitDelivered(t, hub)
	in.once("the answer")
	in.once("Tendril test")
}
