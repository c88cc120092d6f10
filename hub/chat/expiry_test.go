package chat_test

import (
	"os"
	"slices"
	"testing"
	"time"

	"tendril/hub/outfit"
	"tendril/hub/tools"
	"tendril/hub/tools/sessions"
	"tendril/hub/turn"
)

func TestWhatIsSaidOfTranscriptsThatExpire(t *testing.T) {
	b := newBench(t, 8192, plain)
	b.Sessions.MaxAge = "30d"
	kit := &outfit.Outfit{Agent: b.agent.Agent}
	must(sessions.Open(b.Service)).Equip(kit, sessions.Options{})
	reader := kit.Tools[slices.IndexFunc(kit.Tools, func(t tools.Tool) bool { return t.Spec.Name == "sessions_history" })]
	history := func() (string, error) {
		result, err := reader.Run(t.Context(), tools.Call{Args: []byte(`{"sessionKey": "desk"}`), Message: turn.Message{From: owner.From, Session: main}, Room: 4096})
		return result.Text, err
	}
	desk := turn.Message{From: owner.From, Session: turn.Session{Agent: "main", Name: "desk"}}

	b.say(desk, "say covered")
	has(t, b.say(desk, "/compact"), "keeps them, up to an age of 30d.")
	b.say(desk, "say live")
	has(t, must(history()), "covered", "live")
	must(0, b.Sessions.Expire(time.Now()))
	lacks(t, must(history()), "covered")
	has(t, must(history()), `"say live"`, "up to an age of 30d")

	has(t, b.say(desk, "/reset"), "what was said before, up to an age of 30d.")
	must(0, b.Sessions.Expire(time.Now()))
	if _, err := os.Stat(b.Sessions.Path(desk.Session)); err == nil {
		t.Error("the transcript is still there")
	} else if text, err := history(); err == nil {
		t.Errorf("a session that has gone gave %q", text)
	}
	b.say(desk, "say again")
	has(t, must(history()), `"say again"`)
}
