//go:build real

package pooltest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tendril/hub/api"
	"tendril/hub/turn"
	"tendril/internal/llm/ollama/ollamatest"
	"tendril/internal/peers"
	"tendril/nodeproto/modelproto"
	"tendril/simulations/netlab"
	"tendril/simulations/rig"
)

func TestMain(m *testing.M) { netlab.RunIsolated(m) }

// converse holds a conversation whose second answer needs the first message, and asks for JSON.
func converse(t *testing.T, hub *rig.Hub, node string) {
	t.Helper()
	if got := say(t, hub, "My cat is called Biscuit. What is the capital of France?").wait(); got.Status != turn.Answered || got.Reply == "" {
		t.Fatalf("%+v", got)
	}
	if got := say(t, hub, "What is my cat called?").wait(); !strings.Contains(got.Reply, "Biscuit") {
		t.Errorf("%+v", got)
	}
	answer := rig.JSON[struct{ Data struct{ City string } }](hub.CLI("call", node, "model.ask", "--json", "question=What is the capital of France?",
		`schema={"type":"object","properties":{"city":{"enum":["Paris","Oslo"]}},"required":["city"]}`).OK())
	if answer.Data.City != "Paris" {
		t.Errorf("%+v", answer)
	}
}

func TestRealOllamaOnANodeWithNoRouteOut(t *testing.T) {
	t.Parallel()
	rig.Check(t, netlab.OnlyLoopback())
	url, name := ollamatest.Start(t)
	hub := rig.StartHub(t, fmt.Sprintf("agents: [{id: main, model: fleet/%s, localOnly: true}]\nmemory: {embeddings: fleet/%s}", name, ollamatest.EmbedModel))
	edge := hub.StartEdge("attic", fmt.Sprintf("devices: [{id: gpu, driver: ollama, url: %q, contextWindow: 4096, keepAlive: 3s}]", url))
	stands := func(loaded bool) func() bool {
		return func() bool {
			m, _ := rig.Do(hub, api.ListModelServers, api.None{})[0].Find(name)
			return m == modelproto.Model{Name: name + ":latest", Bytes: m.Bytes, Window: 4096, Chat: true, Tools: true, Loaded: loaded}
		}
	}
	awaitServers(t, hub, 1)
	converse(t, hub, "attic")
	rig.Await(t, "the model to be announced as loaded", stands(true))

	rig.Write(t, filepath.Join(hub.Home, "workspace", "MEMORY.md"), "The automobile is parked behind the barn.\n")
	rig.Await(t, "a search by meaning", func() bool { return strings.Contains(hub.CLI("memory", "search", "car").OK().Stdout, "barn") })
	rig.Await(t, "the idle model to be unloaded", stands(false))

	hub.Kill()
	if got := edge.CLI("ask", "Say hello.").OK(); got.Stdout == "" {
		t.Errorf("no reply: %s", got.Stderr)
	}
}

func TestRealLlamaCppOnANode(t *testing.T) {
	t.Parallel()
	store := peers.File(t, "ollama-models")
	text, err := os.ReadFile(filepath.Join(store, "manifests", "registry.ollama.ai", "library", "tendril-test", "latest"))
	rig.Check(t, err)
	var manifest struct{ Layers []struct{ Digest string } }
	rig.Check(t, json.Unmarshal(text, &manifest))
	address := rig.FreeAddress()
	host, port, _ := strings.Cut(address, ":")
	rig.NewProcess(t, nil, peers.Program(t, "llama-server"), "--host", host, "--port", port, "--alias", "smol", "--api-key", "open-sesame",
		"--model", filepath.Join(store, "blobs", strings.Replace(manifest.Layers[0].Digest, ":", "-", 1)),
		"--ctx-size", "4096", "--parallel", "1", "--threads", "1", "--top-k", "1", "--n-predict", "24", "--no-warmup", "--flash-attn", "off", "--fit", "off").Spawn()

	hub := rig.StartHub(t, "agents: [{id: main, model: fleet/smol}]")
	hub.StartEdge("cellar", fmt.Sprintf("devices: [{id: gpu, driver: ollama, api: openai, url: http://%s/v1, key: open-sesame}]", address))
	if m, _ := awaitServers(t, hub, 1)[0].Find("smol"); m.Window != 4096 || m.Vision || !m.Loaded {
		t.Errorf("%+v", m)
	}
	converse(t, hub, "cellar")
}

// It is with the real tests because it waits out the link's own limit on silence.
func TestRealFrozenNodeHandsItsReplyOn(t *testing.T) {
	t.Parallel()
	first, x := midStory(t)
	first.Freeze()
	if got := x.wait(); got.Reply != "The end." {
		t.Errorf("%+v", got)
	}
}
