package chat_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"tendril/hub/sessions"
	"tendril/hub/slash"
	"tendril/hub/turn"
	"tendril/internal/llm"
	"tendril/internal/llm/llmtest"
	"tendril/internal/store"
	"tendril/nodeproto"
)

func TestAPanicFailsOnlyItsTurn(t *testing.T) {
	b := newBench(t, 8192, plain, tool("crash", func(context.Context) string { panic("boom") }))
	has(t, b.try(owner, "use crash").Summary(), "No answer", "boom")
	has(t, b.say(owner, "say hello"), "hello")
}

// The inbox forgets an id after a day, and the transcript does not.
func TestAnIDUsedAgainIsANewTurn(t *testing.T) {
	b := newBench(t, 8192, plain)
	transcript := must(b.Sessions.Open(main))
	for _, entry := range []sessions.Entry{
		{Turn: "report", Type: sessions.User, Text: "say Monday"}, {Turn: "report", Type: sessions.Assistant, Text: "Monday"},
		{Turn: "report", Type: sessions.Outcome, Status: turn.Answered},
	} {
		must(0, transcript.Append(entry))
	}
	must(0, transcript.Close())
	has(t, b.say(turn.Message{ID: "report"}, "say Wednesday"), "Wednesday")
}

func TestNoReplyIsSilentAndNotStreamed(t *testing.T) {
	b := newBench(t, 8192, plain)
	for said, want := range map[string]string{"NO_REPLY": "", " NO_REPLY\n": "", "NO": "NO", "NO_REPLY is a word": "NO_REPLY is a word"} {
		outcome, events := b.await(b.send(owner, "say "+said))
		streamed := ""
		for _, event := range events {
			streamed += event.Text
		}
		if outcome.Reply != want || streamed != want || (outcome.Status == turn.Silent) != (want == "") {
			t.Errorf("%q gave %+v, and streamed %q", said, outcome, streamed)
		}
	}
}

func TestATurnEndsAtItsTimeLimit(t *testing.T) {
	b := newBench(t, 8192, func(ctx context.Context, _ llm.Request) (llm.Reply, error) {
		<-ctx.Done()
		return llm.Reply{}, ctx.Err()
	})
	if outcome := b.try(turn.Message{Timeout: 20 * time.Millisecond}, "hello"); outcome.Status != turn.Failed || outcome.Error.Code != nodeproto.CodeTimeout {
		t.Errorf("outcome = %+v", outcome)
	}
}

func TestSecretsAreRedactedBeforeTheyAreStored(t *testing.T) {
	b := newBench(t, 8192, plain, tool("env", func(context.Context) string { return "KEY=hunter2" }))
	b.agent.Redact = strings.NewReplacer("hunter2", "[secret]").Replace
	b.say(turn.Message{Context: "was it hunter2?"}, "mine is hunter2")
	has(t, b.say(owner, "use env"), "KEY=[secret]")
	lacks(t, string(must(os.ReadFile(b.Sessions.Path(main)))), "hunter2")
}

func TestStopReachesOtherPartsWork(t *testing.T) {
	b := newBench(t, 8192, plain)
	b.Stoppers = append(b.Stoppers, func(match func(turn.Session) bool, _ error) int {
		if match(main) && !match(turn.Session{Agent: "main", Name: "other"}) {
			return 3
		}
		return 0
	})
	has(t, b.say(owner, "/stop"), "Stopped (3")
}

func TestVerboseShowsResultsToOwnersOnly(t *testing.T) {
	b := newBench(t, 8192, plain, tool("peek", func(context.Context) string { return "42" }))
	progress := func(from turn.Message) string {
		_, events := b.await(b.send(from, "use peek"))
		return string(must(json.Marshal(events)))
	}
	lacks(t, progress(owner), "peek gave")
	b.say(owner, "/verbose on")
	has(t, progress(owner), "peek gave: 42", "p/m took")
	lacks(t, progress(guest), "peek gave")
	b.say(owner, "/verbose off")
	lacks(t, progress(owner), "peek gave")
}

// busy returns a bench whose owner's turn is in the tool "wait", with a call of "wipe" to follow.
func busy(t *testing.T) (b *bench, finish func() turn.Outcome) {
	entered, release := make(chan struct{}), make(chan struct{})
	b = newBench(t, 32768, func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		if last(req.Messages).Text == "go" {
			return llm.Reply{Calls: append(llmtest.Call("wait", "{}").Calls, llmtest.Call("wipe", "{}").Calls...)}, nil
		}
		return plain(ctx, req)
	}, tool("wipe", func(context.Context) string { return "wiped" }), tool("wait", func(ctx context.Context) string {
		close(entered)
		select {
		case <-release:
		case <-ctx.Done():
		}
		return "waited"
	}))
	ticket := b.send(owner, "go")
	<-entered
	return b, func() turn.Outcome {
		close(release)
		outcome, _ := b.await(ticket)
		return outcome
	}
}

func queued(message turn.Message, mode turn.QueueMode) turn.Message {
	message.Queue = mode
	return message
}

func TestASteeringMessageJoinsBeforeTheNextCall(t *testing.T) {
	b, finish := busy(t)
	steer := b.send(queued(owner, turn.Steer), "say leave it")
	lead := finish()
	joined, _ := b.await(steer)
	if lead.Reply != "leave it" || joined.MergedInto != lead.ID || joined.Status != turn.Silent || joined.Reply != "" {
		t.Errorf("outcomes: %+v and %+v", lead, joined)
	}
	lacks(t, b.prompt(owner), "wiped")
}

func TestCollectedMessagesShareOneTurn(t *testing.T) {
	b, finish := busy(t)
	var outcomes []string
	b.Finishers = append(b.Finishers, func(m turn.Message, o turn.Outcome) {
		outcomes = append(outcomes, fmt.Sprintf("%s=%s/%s", m.Text, o.Reply, o.MergedInto))
	})
	first := queued(owner, turn.Collect)
	first.ID = "first"
	b.send(first, "one")
	b.send(queued(owner, turn.Collect), "say two")
	b.send(queued(guest, turn.Collect), "say three")
	b.send(queued(owner, turn.Collect), "say four")
	reset := b.send(queued(owner, turn.Collect), "/reset")
	finish()
	b.await(reset)
	if got := strings.Join(outcomes[:5], " "); got != "go=wiped/ one=two/ say two=/first say three=three/ say four=four/" || len(outcomes) != 6 {
		t.Errorf("outcomes: %q", outcomes)
	}
}

func TestAGuestNeitherSteersNorInterruptsAnOwner(t *testing.T) {
	b, finish := busy(t)
	b.send(queued(guest, turn.Steer), "say mine")
	interrupt := b.send(queued(guest, turn.Interrupt), "say now")
	if lead := finish(); lead.Reply != "wiped" {
		t.Errorf("the owner's turn: %+v", lead)
	}
	if outcome, _ := b.await(interrupt); outcome.Reply != "now" {
		t.Errorf("the guest's turn: %+v", outcome)
	}
}

func TestAnInterruptionStopsTheRunningTurnOnly(t *testing.T) {
	b, finish := busy(t)
	patient := b.send(owner, "say later")
	has(t, b.say(queued(owner, turn.Interrupt), "say now"), "now")
	if waited, _ := b.await(patient); waited.Reply != "later" || finish().Status != turn.Stopped {
		t.Errorf("the message that waited: %+v", waited)
	}
	lacks(t, b.prompt(owner), "wiped")
}

func TestStopReachesAnyCommandButItself(t *testing.T) {
	b := newBench(t, 8192, plain)
	began, ended := make(chan struct{}), make(chan turn.Outcome, 1)
	b.Commands = append(b.Commands, slash.Command{Name: "wait", Run: func(ctx context.Context, _ slash.Order) (turn.Outcome, error) {
		close(began)
		<-ctx.Done()
		return turn.Outcome{}, context.Cause(ctx)
	}})
	has(t, b.say(owner, "/stop"), "Nothing to stop")
	go func() { ended <- b.try(owner, "/wait") }()
	<-began
	if has(t, b.say(owner, "/stop"), "Stopped (1"); !t.Failed() {
		has(t, (<-ended).Summary(), "stopped by /stop")
	}
}

func TestHelpListsEveryCommandButOnlySomeSkills(t *testing.T) {
	b := newBench(t, 8192, plain)
	for i := range 1000 {
		b.Commands = append(b.Commands, slash.Command{Name: fmt.Sprint("skill_", i), Skill: true})
	}
	help := b.say(owner, "/help")
	has(t, help, "/hold", "/skill_19:", "980 more")
	lacks(t, help, "/skill_20:")
}

func TestOnlyAResetIsMarkedAsOne(t *testing.T) {
	b := newBench(t, 8192, plain)
	for text, want := range map[string]bool{"/new": true, " /RESET ": true, "/new words": false, "/compact": false, "say /new": false} {
		if got := b.try(owner, text).Afresh; got != want {
			t.Errorf("%q: afresh is %v", text, got)
		}
	}
}

func TestAnOutcomeThatOnlyTheInboxHasEndsAResumedTurn(t *testing.T) {
	b := newBench(t, 8192, plain)
	// This is how a crash leaves the store, just after such an outcome was told.
	message := turn.Message{ID: "told", Session: main, From: owner.From, Text: "say done"}
	must(0, store.NewTable[any](b.Store, "inbox").Put("told", map[string]any{"message": message, "accepted": time.Now()}))
	must(0, store.NewTable[any](b.Store, "outcomes").Put("told", map[string]any{"outcome": turn.Outcome{ID: "told", Status: turn.Failed}}))
	must(0, b.Inbox.Resume())
	if outcome, _ := b.await(must(b.Inbox.Find("told"))); outcome.Status != turn.Failed || len(b.model.Requests()) != 0 {
		t.Errorf("after %d requests the outcome is %+v", len(b.model.Requests()), outcome)
	}
}

func TestAnOutcomeFoundInTheTranscriptIsSyncedBeforeItIsTold(t *testing.T) {
	b := newBench(t, 8192, plain)
	var syncs atomic.Int32 // a sync ends by asking the fence, and reading does not
	must(0, b.Sessions.Fence(t.TempDir(), 1, func() error { syncs.Add(1); return nil }))
	// This is how a crash leaves things, just before the sync.
	transcript := must(b.Sessions.Open(main))
	must(0, transcript.Append(sessions.Entry{Turn: "late", Type: sessions.Outcome, Status: turn.Answered, Text: "done"}))
	must(0, transcript.Close())
	message := turn.Message{ID: "late", Session: main, From: owner.From, Text: "say again"}
	must(0, store.NewTable[any](b.Store, "inbox").Put("late", map[string]any{"message": message, "accepted": time.Now()}))
	syncs.Store(0)
	must(0, b.Inbox.Resume())
	if outcome, _ := b.await(must(b.Inbox.Find("late"))); outcome.Reply != "done" || syncs.Load() != 1 {
		t.Errorf("after %d syncs the outcome is %+v", syncs.Load(), outcome)
	}
}
