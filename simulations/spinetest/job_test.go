package spinetest

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"tendril/hub/api"
	"tendril/hub/approvals"
	"tendril/hub/audit"
	"tendril/hub/calls"
	"tendril/hub/sessions"
	"tendril/hub/turn"
	"tendril/internal/llm"
	"tendril/internal/llm/llmtest"
	"tendril/nodeproto"
	"tendril/simulations/cable"
	"tendril/simulations/rig"
)

func TestTheModelSeesThePictureAsAPicture(t *testing.T) {
	s := newSite(t, func(_ context.Context, req llm.Request) (llm.Reply, error) {
		switch _, results := llmtest.LastTurn(req); len(results) {
		case 0:
			return llmtest.Call("nodes", `{"action":"list"}`), nil
		case 1:
			return llmtest.Call("node_call", order("camera.snap", nil)), nil
		}
		return llm.Reply{Text: "Tomatoes.", Usage: llm.Usage{Input: 70, Output: 3}}, nil
	})
	picture := noise(t, 1200, 900) // far over the cap on a tool's text, and over a packet
	s.pi.Set("cam.jpg", string(picture))

	out := t.TempDir()
	outcome := rig.JSON[turn.Outcome](s.ask("What does the camera see?", "--out", out)().OK())
	if outcome.Reply != "Tomatoes." || outcome.Usage.Output < 3 {
		t.Errorf("outcome = %+v", outcome)
	}
	last := s.model.Requests()[2]
	_, results := llmtest.LastTurn(last)
	wantText(t, results[0], "node pi (online, greenhouse)", "device cam: camera.snap", "device fan: sensor.read, output.set")
	if images := last.Messages[len(last.Messages)-1].Images; len(images) != 1 || !bytes.Equal(images[0].Data, picture) || len(results[1]) > 200 {
		t.Errorf("the model got %d pictures, and %d bytes of text", len(images), len(results[1]))
	}
	if saved := rig.Read(filepath.Join(out, outcome.ID+"-1.jpg")); saved != string(picture) {
		t.Error("--out did not save the picture")
	}
	if steps := transcript(t, s.hub, "main", sessions.Assistant); len(steps) != 3 || steps[2].Usage.Input != 70 || steps[2].Model != "test/model" {
		t.Errorf("the transcript has %+v", steps)
	}
}

func TestAMediumCommandWaitsForApproval(t *testing.T) {
	s := newSite(t, obedient)
	s.ask("do "+switchOn("led"))().Exits(0, "ok ")
	s.wantValue("led", "1")

	answer := s.ask("do " + order("output.set", nodeproto.Args{"Device": "fan", "value": "on"}))
	s.awaitApproval()
	request := rig.JSON[[]approvals.Request](s.hub.CLI("approvals", "list", "--json"))[0]
	if request.Node != "pi" || request.Command != "output.set" || string(request.Args) != `{"device":"fan","value":1}` {
		t.Fatalf("request = %+v", request)
	}
	s.wantValue("fan", "0")
	s.hub.CLI("approvals", "approve", request.ID).OK()
	answer().Exits(0, "ok ")
	s.wantValue("fan", "1")
	s.hub.CLI("approvals", "approve", request.ID).Exits(1, "no request")

	var story []string
	for _, entry := range rig.JSON[[]audit.Entry](s.hub.CLI("audit", "--json")) {
		if entry.ID == request.ID {
			story = append(story, entry.Action+" by "+entry.By)
		}
	}
	const agent = " by agent main for operator"
	if got, want := strings.Join(story, ", "), "approval.ask"+agent+", approval.approve by operator, call.send"+agent+", call"+agent; got != want {
		t.Errorf("the audit log has %s", got)
	}
}

func TestAHighCommandNeedsTwoYeses(t *testing.T) {
	s := newSite(t, obedient)
	answer := s.ask("do " + switchOn("heater"))
	id := s.awaitApproval().ID
	s.hub.CLI("approvals", "approve", id, "--for", "1h", "--yes").Exits(1, "not for a period")
	s.ask("/approve "+id)().Exits(0, "second yes")
	s.wantValue("heater", "0")
	s.ask("/approve")().Exits(0, "Approved")
	answer().OK()
	s.wantValue("heater", "1")

	s.hub.CLI("call", "pi", "output.set", "device=heater", "value=0").Exits(1, "--yes", "not_run")
	s.wantValue("heater", "1")
	s.ask("/call pi output.set device=heater value=off --yes")().OK()
	s.wantValue("heater", "0")
}

func TestAStandingApprovalCoversOnlyItsScope(t *testing.T) {
	s := newSite(t, obedient)
	standing := rig.JSON[approvals.Standing](s.hub.CLI("approvals", "allow", "pi", "output.*", "reflex.*", "--for", "1h", "--json"))
	s.hub.Kill()
	s.hub.Start()
	s.hub.AwaitOnline("pi", true)
	s.ask("do "+switchOn("fan"))().Exits(0, "ok ")
	s.wantValue("fan", "1")

	mustAsk := func(call string) {
		t.Helper()
		answer := s.ask("do " + call)
		s.ask("/deny " + s.awaitApproval().ID)().OK()
		answer().Exits(0, "denied")
	}
	mustAsk(switchOn("heater"))
	mustAsk(order("reflex.add", nodeproto.Args{"reflex": nodeproto.Args{"id": "x", "every": "1h"}}))
	s.hub.CLI("approvals", "revoke", standing.ID).OK()
	mustAsk(switchOn("fan"))
	s.wantValue("heater", "0")
}

func TestAWrongGuessIsAnsweredWithWhatThereIs(t *testing.T) {
	s := newSite(t, obedient)
	s.ask("do "+order("fan.on", nil))().Exits(0, "output.set {value: number")
	s.ask("do "+switchOn("blower"))().Exits(0, "device fan: sensor.read, output.set")
	s.ask(`do {"node":"fan","command":"output.set"}`)().Exits(0, "node pi (online")
}

func TestRepeatedDenialsEndTheAttempt(t *testing.T) {
	s := newSite(t, obedient)
	answer := s.ask("do " + switchOn("fan") + "\n" + switchOn("lock") + "\n" + switchOn("led"))
	s.hub.CLI("approvals", "deny", s.awaitApproval().ID).OK()
	answer().Exits(0, "What would you like me to do")
	for _, device := range []string{"fan", "lock", "led"} {
		s.wantValue(device, "0")
	}
}

func TestATurnWithoutToolsRunsNone(t *testing.T) {
	s := newSite(t, obedient)
	s.ask("do "+switchOn("led"), "--no-tools")().Exits(0, "not available")
	s.wantValue("led", "0")
	if offered := s.model.Requests()[0].Tools; len(offered) > 0 {
		t.Errorf("the model was offered %v", offered)
	}
}

func TestSessionsRunInParallelAndEachInOrder(t *testing.T) {
	const count = 8
	var together sync.WaitGroup
	together.Add(count)
	s := newSite(t, func(_ context.Context, req llm.Request) (llm.Reply, error) {
		if said, _ := llmtest.LastTurn(req); said == "one" {
			together.Done()
			together.Wait()
		}
		return llmtest.Say(fmt.Sprint("after ", len(req.Messages)-2)), nil
	})
	var chats []func() rig.Output
	for i := range count {
		chat := s.hub.Command("chat", "--session", fmt.Sprint("Session ", i))
		chat.Stdin = strings.NewReader("one\ntwo\n/new\nthree\n")
		chats = append(chats, rig.Begin(t, chat))
	}
	for i, chat := range chats {
		chat().OK()
		var got []string
		for _, entry := range transcript(t, s.hub, fmt.Sprint("Session ", i), sessions.Assistant) {
			got = append(got, entry.Text)
		}
		if strings.Join(got, ", ") != "after 0, after 2, after 0" {
			t.Errorf("session %d: %q", i, got)
		}
	}
}

func TestFilesTravelBothWaysOverABadLink(t *testing.T) {
	s := newSite(t, obedient)
	picture := noise(t, 1200, 900)
	s.pi.Set("cam.jpg", string(picture))
	// No one connection can carry the whole file, so only resuming gets it across.
	s.pi.Cable.Set(cable.Condition{CutAfter: len(picture) * 6 / 10})
	saved := filepath.Join(t.TempDir(), "snap.jpg")
	s.hub.CLI("call", "pi", "camera.snap", "--out", saved).OK()
	args, _ := nodeproto.Marshal(s.shell("cat >copy"))
	s.hub.CLI("call", "pi", "system.run", "--args", string(args), "stdin=@"+saved).OK()
	s.wantValue("copy", string(picture))

	// A result that is too large for a packet comes as a file, unnoticed.
	s.pi.Cable.Set(cable.Condition{})
	result := s.hub.Client.Call(t.Context(), "pi", "system.run", s.shell("head -c 100000 /dev/zero"), false)
	if got := strings.Count(string(result.Data), `\u0000`); got != 100_000 {
		t.Errorf("got %d bytes of output, error %v", got, result.Error)
	}
}

func TestCallOnLabels(t *testing.T) {
	s := newSite(t, obedient)
	s.hub.StartEdge("shed", "labels: [greenhouse, far]")
	results := rig.JSON[[]calls.Result](s.hub.CLI("call", "--on", "greenhouse", "sensor.read", "device=temp", "--json").Exits(1, "1 of 2 nodes failed"))
	if len(results) != 2 || string(results[0].Data) != `{"device":"temp","value":21.5,"unit":"°C"}` || results[1].Node != "shed" {
		t.Fatalf("results = %+v", results)
	}
	wantError(t, results[1].Error, nodeproto.CodeUnknownCommand, nodeproto.NotRun)
	s.hub.CLI("call", "--on", "greenhouse,far", "device.info").Exits(0, "shed")
	s.hub.CLI("call", "--on", "nowhere", "device.info").Exits(1, "no node has the labels")
	s.hub.CLI("call", "--on", ",", "device.info").Exits(1, "no node has the labels")
}

func TestWithNoModelAllButChatWorks(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t, "")
	hub.StartEdge("pi", "")
	hub.CLI("agent", "-m", "hello").Exits(1, "ollama pull", "OPENAI_API_KEY")
	hub.CLI("agent", "-m", "/status").Exits(0, "1 of 1 online")
	hub.CLI("agent", "-m", `/call pi system.which {"bins": ["sh"]}`).Exits(0, "/sh")
	hub.CLI("agent", "-m", "/stauts").Exits(1, `did you mean "/status"`)
	hub.CLI("__complete", "call", "pi", "").Exits(0, "device.info")
	if status := rig.Do(hub, api.GetStatus, api.None{}); status.Messages != 0 {
		t.Errorf("status = %+v", status)
	}
}
