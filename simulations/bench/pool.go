package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	ollama "github.com/ollama/ollama/types/model"

	"tendril/hub/api"
	"tendril/hub/turn"
	"tendril/internal/llm/ollama/ollamatest"
	"tendril/internal/peers"
	"tendril/simulations/bench/contender"
	"tendril/simulations/bench/report"
	"tendril/simulations/rig"
)

const (
	poolModel   = "tendril-test"
	shortAnswer = "What is the capital of France? Answer in one word."
	longAnswer  = "Tell a long story about a lighthouse."
	directly    = "the server directly"
)

// pooledModel sets a whole turn, from a client through the hub and a node, against
// the very same request sent straight to the server.
func pooledModel(l *lab) []report.Row {
	paced := httptest.NewServer(pacedOllama())
	l.Cleanup(paced.Close)
	return slices.Concat(
		newRelayRace(l, paced.URL).rows("a stand-in at 500 tokens/s", 200, 6),
		newRelayRace(l, startOllama(l)).rows("Ollama", 45, 60)) // its own pace varies by more than the target allows
}

// pacedOllama keeps to a timetable, so any delay is somebody else's.
func pacedOllama() http.Handler {
	mux := ollamatest.Library(ollamatest.Model{Name: poolModel, Trained: 8192, Capabilities: []ollama.Capability{"completion"}})
	mux.HandleFunc("POST /api/chat", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		tokens, began := 1, time.Now()
		if bytes.Contains(body, []byte(longAnswer)) {
			tokens = 250
		}
		for i := range tokens {
			time.Sleep(time.Until(began.Add(time.Duration(i) * 2 * time.Millisecond)))
			_, _ = fmt.Fprintln(w, `{"message":{"content":"word."}}`)
			w.(http.Flusher).Flush()
		}
		_, _ = fmt.Fprintln(w, `{"done":true}`)
	})
	return mux
}

func startOllama(l *lab) string {
	program, err := peers.Find("ollama")
	rig.Check(l, err)
	address := rig.FreeAddress()
	server := rig.NewProcess(l, []string{"OLLAMA_HOST=" + address, "OLLAMA_MODELS=" + peers.Dir() + "/ollama-models", "OLLAMA_NOPRUNE=1", "OLLAMA_NO_CLOUD=1"}, program, "serve")
	server.Spawn()
	l.Cleanup(server.Stop) // a kill would leave the model's own process behind
	return "http://" + address
}

// relayRace is a hub with a node, and the server behind that.
type relayRace struct {
	*lab
	hub      *rig.Hub
	server   string
	sessions int
	// tapped is the hub's last request for a chat through the provider "tap".
	tapped atomic.Pointer[[]byte]
}

func newRelayRace(l *lab, server string) *relayRace {
	r := &relayRace{lab: l, server: server}
	target, err := url.Parse(server)
	rig.Check(l, err)
	tap := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(p *httputil.ProxyRequest) {
		if p.SetURL(target); p.In.URL.Path == "/api/chat" {
			body, _ := io.ReadAll(p.In.Body)
			r.tapped.Store(&body)
			p.Out.Body = io.NopCloser(bytes.NewReader(body))
		}
	}})
	l.Cleanup(tap.Close)
	r.hub = rig.StartHub(l, fmt.Sprintf("providers: [{id: tap, api: ollama, url: %q}, {id: near, api: ollama, url: %q}]\n", tap.URL, server)+
		"agents: [{id: main, model: fleet/"+poolModel+"}]")
	edge := rig.NewEdge(l, "gpu", l.TempDir(), fmt.Sprintf("devices: [{id: gpu, driver: ollama, url: %q}]", server))
	edge.Join(r.hub)
	edge.Spawn()
	rig.Await(l, "the node to announce its models", func() bool {
		servers := rig.Do(r.hub, api.ListModelServers, api.None{})
		return len(servers) == 1 && servers[0].Problem == ""
	})
	return r
}

// heard is a reply as it arrived.
type heard struct {
	began       time.Time
	first, last time.Duration
	text        string
	pieces      int
}

func (h *heard) add(text string) {
	if text == "" {
		return
	}
	if h.last = time.Since(h.began); h.pieces == 0 {
		h.first = h.last
	}
	h.text += text
	h.pieces++
}

func (r *relayRace) turn(provider, question string) heard {
	r.sessions++
	message := api.Message{Session: fmt.Sprint("s", r.sessions), Model: provider + "/" + poolModel, Text: question, NoTools: true}
	h := heard{began: time.Now()}
	outcome, err := r.hub.Client.Say(r.Context(), message, func(e turn.Event) { h.add(e.Text) })
	if err != nil || outcome.Status != turn.Answered {
		r.Fatalf("the turn through %s ended in %+v, %v", provider, outcome, err)
	}
	return h
}

func (r *relayRace) direct() heard {
	h := heard{began: time.Now()}
	resp, err := http.Post(r.server+"/api/chat", "application/json", bytes.NewReader(*r.tapped.Load()))
	rig.Check(r, err)
	defer resp.Body.Close()
	for lines := json.NewDecoder(resp.Body); lines.More(); {
		var part struct{ Message struct{ Content string } }
		rig.Check(r, lines.Decode(&part))
		h.add(part.Message.Content)
	}
	return h
}

// rounds lets each way take its turn at going first. The tapped turn gives all the same warm cache.
func (r *relayRace) rounds(question string, count int, see func(pooled, near, direct heard)) {
	ways := []func() heard{func() heard { return r.turn("fleet", question) }, func() heard { return r.turn("near", question) }, r.direct}
	for i := range 1 + count {
		r.turn("tap", question)
		var got [3]heard
		for j := range ways {
			way := (i + j) % len(ways)
			if got[way] = ways[way](); got[way].text == "" {
				r.Fatalf("a reply was empty")
			}
		}
		if i > 0 {
			see(got[0], got[1], got[2])
		}
	}
}

func (r *relayRace) rows(server string, shortRounds, longRounds int) []report.Row {
	var added, nodesShare, pooledPace, directPace []time.Duration
	r.rounds(shortAnswer, shortRounds, func(pooled, near, direct heard) {
		added, nodesShare = append(added, pooled.first-direct.first), append(nodesShare, pooled.first-near.first)
	})
	r.rounds(longAnswer, longRounds, func(pooled, _, direct heard) {
		// The server sends a token at a time, which the hub need not.
		gaps := max(direct.pieces*len(pooled.text)/len(direct.text)-1, 1)
		pooledPace = append(pooledPace, (pooled.last-pooled.first)/time.Duration(gaps))
		directPace = append(directPace, (direct.last-direct.first)/time.Duration(max(direct.pieces-1, 1)))
	})
	first := under("Added to the first token by the hub and a node, "+server+", p50", 0.005, added, 50)
	first.Durable = true
	return []report.Row{first, under("The node's share of that, "+server+", p50", 0.005, nodesShare, 50), {
		What: "A reply through the hub and a node, " + server + ", p50", Unit: "tokens/s", Target: report.Target{Peer: directly, Bound: 0.98, Relation: report.AtLeast},
		Figures: []report.Figure{{Who: contender.Tendril, Value: 1 / report.Percentile(pooledPace, 50)}, {Who: directly, Value: 1 / report.Percentile(directPace, 50)}},
	}}
}
