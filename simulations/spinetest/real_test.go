//go:build real

package spinetest

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"tendril/hub/sessions"
	"tendril/hub/turn"
	"tendril/internal/llm"
	"tendril/internal/llm/llmtest"
	"tendril/internal/llm/ollama/ollamatest"
	"tendril/nodeproto"
	"tendril/simulations/rig"
)

func TestRealOllamaAnswersThroughTheHub(t *testing.T) {
	url, model := ollamatest.Start(t)
	hub := rig.NewHub(t, t.TempDir(), "")
	hub.Env = append(hub.Env, "OLLAMA_HOST="+url) // with no config, the hub finds it
	hub.Start()
	outcome := rig.JSON[turn.Outcome](hub.CLI("agent", "--json", "--no-tools", "-m", "What is the capital of France?").OK())
	if !strings.Contains(outcome.Reply, "Paris") || outcome.Usage.Input == 0 || outcome.Usage.Output == 0 {
		t.Errorf("outcome = %+v", outcome)
	}
	wantText(t, transcript(t, hub, "main", sessions.Assistant)[0].Model, model)

	// The estimate of the prompt's size must be on the safe side of a real tokenizer.
	small := rig.StartHub(t, fmt.Sprintf("providers: [{id: o, api: ollama, url: %q, contextWindow: 2048}]\nagents: [{id: main, model: o/%s}]", url, model))
	small.CLI("agent", "-m", strings.Repeat("many words ", 1000)).Exits(1, "window of 2048 tokens is too small")
	small.CLI("agent", "-m", "Hello.")
	if steps := transcript(t, small, "main", sessions.Assistant); len(steps) == 0 || steps[0].Usage.Input > 1536 {
		t.Errorf("steps = %+v", steps)
	}
}

func TestRealFullDiskAtTheHub(t *testing.T) {
	disk := rig.NewDisk(t, 96)
	s := &site{t: t, model: llmtest.Start(t, obedient)}
	s.hub = rig.NewHub(t, filepath.Join(disk.Dir, "hub"), rig.Model(s.model.URL))
	s.hub.Start()
	s.pi = s.hub.StartEdge("pi", greenhouse)
	s.pi.Set("cam.jpg", string(noise(t, 64, 64)))

	disk.Fill()
	s.ask("hello")().Exits(1, "disk is full")
	s.hub.CLI("call", "pi", "camera.snap").Exits(1, "full")
	s.hub.CLI("call", "pi", "output.set", "device=fan", "value=1").OK()
	s.hub.CLI("halt").Exits(0, "could not store the halt")
	s.wantValue("fan", "0")
	s.hub.Kill()
	s.hub.CLI("hub").Exits(1, "disk is full")

	// The hub never stored the halt, but the node did, and only a person ends it.
	disk.Free()
	s.hub.Start()
	s.hub.AwaitOnline("pi", true)
	wantError(t, s.hub.Client.Call(t.Context(), "pi", "output.set", ledOn, false).Error, nodeproto.CodeHalted, nodeproto.NotRun)
	s.hub.CLI("resume").OK()
	s.ask("do "+switchOn("led"))().Exits(0, "ok ")
	if len(s.model.Requests()) != 2 {
		t.Errorf("the refused message reached the model: %d requests", len(s.model.Requests()))
	}
}

func TestRealNoOutcomeIsToldThatARestartCouldOverturn(t *testing.T) {
	disk, filled := rig.NewDisk(t, 96), make(chan struct{})
	s := &site{t: t, model: llmtest.Start(t, func(context.Context, llm.Request) (llm.Reply, error) {
		<-filled
		return llmtest.Say(strings.Repeat("more than a block ", 1000)), nil
	})}
	s.hub = rig.NewHub(t, filepath.Join(disk.Dir, "hub"), rig.Model(s.model.URL))
	s.hub.Start()
	answer := s.ask("hello", "--id", "first")
	s.awaitRequests(1)
	disk.Fill()
	close(filled)
	s.hub.AwaitLog("cannot store a turn's outcome yet")
	disk.Free()
	answer().Exits(1, "no space left")

	s.hub.Kill()
	s.hub.Start()
	s.hub.CLI("agent", "--id", "first").Exits(1, "no space left")
	s.ask("hello again")().Exits(0, "more than a block")
	if len(s.model.Requests()) != 2 {
		t.Errorf("the failed turn was taken up again: %d requests", len(s.model.Requests()))
	}
}
