package pooltest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/jpeg"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"tendril/hub/api"
	"tendril/hub/turn"
	"tendril/internal/llm"
	"tendril/internal/llm/llmtest"
	"tendril/nodeproto"
	"tendril/simulations/cable"
	"tendril/simulations/rig"
)

func TestAHubWithNoConfigUsesTheModelOnItsNode(t *testing.T) {
	t.Parallel()
	server := scripted(t, func(_ context.Context, req llm.Request) (llm.Reply, error) {
		if strings.Contains(lastText(req), "big") {
			return llm.Reply{}, &llmtest.Failure{Status: 500, Body: "model requires more system memory (9 GiB) than is available (2 GiB)"}
		}
		return llmtest.Say("chirp chirp"), nil
	})
	hub := rig.StartHub(t, "")
	hub.StartEdge("attic", devices(server.url))
	for range 5 {
		hub.CLI("agent", "-m", "hello").Exits(0, "chirp chirp")
	}
	hub.CLI("models").Exits(0, "fleet/wren", "attic", "8192", "chat, tools, vision", "embeddings", "of memory free")
	hub.CLI("agent", "-m", "/model fleet/wern").Exits(1, "no node has the model", "moth, wren")
	hub.CLI("agent", "-m", "/model fleet/moth").Exits(1, "cannot chat")
	hub.CLI("agent", "-m", "think big").Exits(1, "attic", "more system memory")
	hub.CLI("agent", "-m", "hello", "--session", "other").Exits(0, "chirp chirp")
	if audit := hub.CLI("audit").OK().Stdout; strings.Count(audit, "model.") != 1 {
		t.Errorf("want one entry for all requests:\n%s", audit)
	}

	// The node is not back yet when the hub is.
	hub.Kill()
	hub.Start()
	hub.CLI("agent", "-m", "hello", "--session", "other").Exits(0, "chirp chirp")
}

func TestAProviderThatIsCalledFleetIsStillItself(t *testing.T) {
	t.Parallel()
	own := llmtest.Start(t, saying("my own"))
	hub := rig.StartHub(t, fmt.Sprintf("providers: [{id: fleet, api: openai, url: %q}, {id: near, api: fleet, nodes: [attic]}]\n", own.URL)+
		"agents: [{id: main, model: fleet/wren}, {id: diary, model: near/wren, localOnly: true}]")
	hub.StartEdge("annex", devices(scripted(t, saying("not listed")).url))
	hub.StartEdge("attic", devices(scripted(t, saying("listed")).url))
	awaitServers(t, hub, 2)
	hub.CLI("agent", "-m", "hello").Exits(0, "my own")
	if got := hub.CLI("agent", "--agent", "diary", "-m", "hello").OK().Stdout; got != "listed" {
		t.Errorf("got %q", got)
	}
}

// midStory returns a node that has begun a reply and trails off. Another would finish it.
func midStory(t *testing.T) (*rig.Edge, *exchange) {
	hub := rig.StartHub(t, onFleet)
	first := hub.StartEdge("a", devices(newStandIn(t, http.HandlerFunc(trailOff)).url))
	hub.StartEdge("b", devices(scripted(t, saying("The end.")).url))
	awaitServers(t, hub, 2)
	x := say(t, hub, "a story")
	<-x.begun
	return first, x
}

func TestAReplyMovesToAnotherNodeWhenItsOwnDies(t *testing.T) {
	t.Parallel()
	first, x := midStory(t)
	first.Kill()
	if got := x.wait(); got.Reply != "The end." || !slices.ContainsFunc(x.events, func(e turn.Event) bool { return e.Retract }) {
		t.Errorf("%+v after %+v", got, x.events)
	}
}

func TestAStopAndAHaltBothFreeTheNode(t *testing.T) {
	t.Parallel()
	var begun, ended atomic.Int32
	server := newStandIn(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		begun.Add(1)
		trailOff(w, r)
		ended.Add(1)
	}))
	hub := rig.StartHub(t, onFleet)
	hub.StartEdge("attic", devices(server.url))
	for i, order := range [][]string{{"agent", "-m", "/stop"}, {"halt", "attic"}, {"agent", "-m", "/stop"}} {
		x := say(t, hub, "a story") // the last is begun on a node that is halted
		<-x.begun
		hub.CLI(order...).OK()
		got := x.wait()
		rig.Await(t, "the server to be left alone", func() bool { return int(ended.Load()) == i+1 })
		if told, _ := json.Marshal(got); int(begun.Load()) != i+1 || got.Status == turn.Answered || order[0] == "halt" && !strings.Contains(string(told), "halted") {
			t.Fatalf("%v: %s after %d requests", order, told, begun.Load())
		}
	}
}

func TestANodeThatGuardsItsModelsIsLeftAlone(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t, onFleet)
	hub.StartEdge("attic", devices(scripted(t, saying("chirp")).url)+"guard: {rules: [{command: model.infer, tier: medium}]}")
	hub.CLI("agent", "-m", "hello").Exits(1, "attic", "model.infer medium")
}

func TestAPictureReachesTheModelOverASlowLink(t *testing.T) {
	t.Parallel()
	noise := image.NewGray(image.Rect(0, 0, 640, 480))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	var file bytes.Buffer
	rig.Check(t, jpeg.Encode(&file, noise, nil))
	server := scripted(t, func(_ context.Context, req llm.Request) (llm.Reply, error) {
		images := req.Messages[len(req.Messages)-1].Images
		if len(images) != 1 {
			return llmtest.Say("I see nothing"), nil
		}
		seen, err := jpeg.Decode(bytes.NewReader(images[0].Data))
		if err != nil {
			return llm.Reply{}, err
		}
		return llmtest.Say(seen.Bounds().Size().String()), nil
	})
	hub := rig.StartHub(t, onFleet)
	hub.StartEdge("attic", devices(server.url)).Cable.Set(cable.Condition{Delay: 50 * time.Millisecond, BytesPerSecond: 1 << 20})
	picture, err := hub.Client.Upload(t.Context(), &file, "image/jpeg")
	rig.Check(t, err)
	if got, err := hub.Client.Say(t.Context(), api.Message{Text: "look", Images: []nodeproto.Blob{picture}}, func(turn.Event) {}); got.Reply != "(640,480)" {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestMemoryIsEmbeddedOnANode(t *testing.T) {
	t.Parallel()
	server := scripted(t, saying("chirp"))
	server.HandleFunc("POST /api/embed", func(w http.ResponseWriter, r *http.Request) {
		var req struct{ Input []string }
		_ = json.NewDecoder(r.Body).Decode(&req)
		var vectors [][]float32
		for _, text := range req.Input {
			feline := strings.Contains(text, "cat") || strings.Contains(text, "kitten")
			vectors = append(vectors, map[bool][]float32{true: {1, 0}, false: {0, 1}}[feline])
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"embeddings": vectors})
	})
	hub := rig.StartHub(t, onFleet+"memory: {embeddings: fleet/moth}")
	hub.StartEdge("attic", devices(server.url))
	rig.Write(t, filepath.Join(hub.Home, "workspace", "MEMORY.md"), "The cat sleeps in the shed.\n")
	rig.Await(t, "a search by meaning", func() bool { return strings.Contains(hub.CLI("memory", "search", "kitten").OK().Stdout, "shed") })
}

func TestADownloadIsGuardedShowsProgressAndOutlivesItsLink(t *testing.T) {
	t.Parallel()
	var pulls atomic.Int32
	finish := make(chan struct{})
	server := scripted(t, saying("chirp"))
	server.HandleFunc("POST /api/pull", func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewDecoder(r.Body).Decode(new(any))
		_, _ = fmt.Fprintf(w, `{"status":"pulling","digest":"d","total":4000000000,"completed":%d000000000}`+"\n", pulls.Add(1))
		w.(http.Flusher).Flush()
		select {
		case <-finish:
			_, _ = fmt.Fprintln(w, `{"status":"success"}`)
		case <-r.Context().Done():
		}
	})
	hub := rig.StartHub(t, onFleet)
	edge := hub.StartEdge("attic", devices(server.url))
	hub.CLI("models", "pull", "attic", "lark").Exits(1, "--yes")

	pull := rig.NewProcess(t, hub.Env, hub.Argv[0], "models", "pull", "attic", "lark", "--yes")
	pull.Spawn()
	pull.AwaitLog("25% of 4.0 GB")
	edge.Cable.Set(cable.Condition{Cut: true})
	pull.AwaitLog("carrying on")
	edge.Cable.Set(cable.Condition{})
	pull.AwaitLog("50% of 4.0 GB")
	close(finish)
	pull.AwaitLog("attic now has fleet/lark")
}

func TestALimitedTokenGetsTheModelsWordsAndNoMore(t *testing.T) {
	t.Parallel()
	server := scripted(t, func(_ context.Context, req llm.Request) (llm.Reply, error) {
		if strings.Contains(lastText(req), "big") {
			return llm.Reply{}, &llmtest.Failure{Status: 500, Body: "out of memory"}
		}
		return llmtest.Say("chirp"), nil
	})
	hub := rig.StartHub(t, onFleet)
	hub.StartEdge("attic", devices(server.url))
	token := hub.CLI("tokens", "create", "kim", "--role", "operator", "--labels", "lab").OK().Stdout
	kim := rig.NewProcess(t, []string{"TENDRIL_TOKEN=" + token}, hub.Argv[0])
	kim.CLI("--hub", hub.URL, "agent", "-m", "hello").Exits(0, "chirp")
	kim.CLI("--hub", hub.URL, "call", "attic", "model.list").Exits(1, "unknown node")
	for _, shown := range []rig.Output{kim.CLI("--hub", hub.URL, "models").OK(), kim.CLI("--hub", hub.URL, "agent", "-m", "think big").Exits(1, "cannot answer")} {
		if strings.Contains(shown.Stdout+shown.Stderr, "attic") {
			t.Errorf("a node is named:\n%s\n%s", shown.Stdout, shown.Stderr)
		}
	}
}
