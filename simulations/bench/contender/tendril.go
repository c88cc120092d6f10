package contender

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"

	"tendril/hub/api"
	"tendril/hub/client"
	"tendril/hub/turn"
	"tendril/nodeproto"
	"tendril/simulations/rig"
)

// The builds of the edge, by their place among the programs.
const (
	DefaultEdge = "tendril-edge"
	LeanEdge    = "lean/tendril-edge"
)

// smallNode has one file device and one reflex.
const smallNode = `
devices:
  - {id: temp, driver: file, path: $WORLD/temp, every: 1s}
reflexes:
  - {id: too-hot, when: temp.value > 30, clear: temp.value < 28}
`

// Hub is Tendril's gateway.
type Hub struct {
	Gateway
	Rig *rig.Hub
}

// NewHub returns a hub that has not started.
func NewHub(t rig.T, model Model) *Hub {
	h := &Hub{Rig: rig.NewHub(t, t.TempDir(), fmt.Sprintf(`
providers: [{id: bench, api: openai, url: %q, contextWindow: %d}]
agents: [{id: main, model: bench/scripted}]
`, model.URL, model.Window))}
	h.Gateway = Gateway{
		Program: newProgram(t, Tendril, h.Rig.Process, answers(h.Rig.URL+"/healthz")),
		Open:    func(session string) Say { return completions(t.Context(), h.Rig.URL, h.Rig.Token(), "main", session) },
		Recall:  h.recall,
		NewNode: func() *Node { return h.NewEdge(DefaultEdge) },
	}
	return h
}

func (h *Hub) recall(ctx context.Context, session, text string) (reply string, err error) {
	err = client.Follow(ctx, h.Rig.Client, api.WatchMessage, api.Identified{ID: messageID(session, text)}, func(event turn.Event) error {
		if event.Done != nil {
			reply = event.Done.Reply
		}
		return nil
	})
	return reply, err
}

// NewEdge returns a node of this build that has joined and is not running.
func (h *Hub) NewEdge(build string) *Node {
	t, name := h.t, "edge-"+strings.ToLower(rand.Text()[:6])
	edge := rig.NewEdge(t, name, t.TempDir(), smallNode)
	edge.Argv[0] = rig.Program(t, build)
	edge.Set("temp", "21.5")
	edge.Join(h.Rig)
	caller := client.Client{URL: h.Rig.URL, Token: h.Rig.Token()}
	online := func() bool { return h.Rig.Node(name).Online }
	which := func(program string) (string, error) {
		result := caller.Call(t.Context(), name, "system.which", nodeproto.Args{"bins": []string{program}}, false)
		if !result.OK {
			return "", result.Err()
		}
		var data found
		err := json.Unmarshal(result.Data, &data)
		return data.Bins[program], err
	}
	return &Node{Program: newProgram(t, Tendril, edge.Process, online), Which: which}
}
