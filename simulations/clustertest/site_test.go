//go:build unix

package clustertest

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tendril/hub/api"
	"tendril/hub/cluster/natsd"
	"tendril/hub/sessions"
	"tendril/hub/settings"
	"tendril/hub/turn"
	"tendril/internal/llm"
	"tendril/internal/llm/llmtest"
	"tendril/nodeproto"
	"tendril/simulations/cable"
	"tendril/simulations/rig"
)

const greenhouse = `
devices:
  - {id: led, driver: file, path: $WORLD/led, writable: true, safe: 0}
  - {id: fan, driver: file, path: $WORLD/fan, writable: true, safe: 0}
  - {id: door, driver: file, path: $WORLD/door, every: 50ms}
reflexes:
  - {id: opened, when: "door.value > 0"}
guard:
  rules:
    - {command: output.set, device: led, tier: low}
    - {command: system.run, argv: [sh, -c, "*", free, ...], tier: low, unconfined: true}
`

// The tests mostly wait for leases to lapse, so they all run at once.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8")
	m.Run()
}

// site is a NATS server, a shared volume and a scripted model, for hubs to share.
type site struct {
	t      *testing.T
	nats   string
	shared string
	model  *llmtest.Server
	// more is added to the config of each hub that is made.
	more string
}

// hub reaches NATS through a cable of its own.
type hub struct {
	*rig.Hub
	name   string
	toNATS *cable.Cable
	config string
}

func newSite(t *testing.T, script llmtest.Script) *site {
	t.Helper()
	t.Parallel()
	return &site{t: t, nats: strings.TrimPrefix(natsd.Start(t, 1).Servers[0], "nats://"), shared: t.TempDir(), model: llmtest.Start(t, script)}
}

// enlist gives a hub that is not running the config of the cluster.
func (s *site) enlist(name string, plain *rig.Hub) *hub {
	s.t.Helper()
	toNATS, err := cable.Lay(s.nats)
	rig.Check(s.t, err)
	s.t.Cleanup(toNATS.Close)
	h := &hub{Hub: plain, name: name, toNATS: toNATS}
	h.config = rig.Model(s.model.URL) + s.more + fmt.Sprintf("cluster: {nats: [nats://%s], replicas: 1, shared: %q, hub: %s}\n", toNATS.Addr(), s.shared, name)
	rig.Write(s.t, settings.Path(h.Home), h.config)
	return h
}

func (s *site) prepare(name string) *hub { return s.enlist(name, rig.NewHub(s.t, s.t.TempDir(), "")) }

// start returns a hub that is in service. The first one leads.
func (s *site) start(name string) *hub {
	s.t.Helper()
	h := s.prepare(name)
	h.Start()
	return h
}

// edge returns a node that knows every hub, and is connected to h.
func (s *site) edge(name string, h *hub) *rig.Edge {
	s.t.Helper()
	return s.join(name, h, h.Nodes, greenhouse)
}

// join is edge for one that comes by address, and has a config of its own with a door.
func (s *site) join(name string, h *hub, address, config string) *rig.Edge {
	s.t.Helper()
	e := rig.NewEdge(s.t, name, s.t.TempDir(), config)
	e.Set("door", "0")
	e.CLI("join", rig.Do(h.Hub, api.Invite, api.InviteOptions{Addresses: []string{address}}).Invite, "--name", name).OK()
	e.Spawn()
	s.awaitNodes(h, name) // so it has taken in the hub's first message
	return e
}

func (h *hub) status() api.ClusterStatus { return rig.Do(h.Hub, api.GetCluster, api.None{}) }

func (h *hub) own() api.ClusterHub {
	hubs := h.status().Hubs
	return hubs[slices.IndexFunc(hubs, func(other api.ClusterHub) bool { return other.Name == h.name })]
}

// awaitNodes waits until h is in service, and a call there reaches each of the nodes.
func (s *site) awaitNodes(h *hub, names ...string) {
	s.t.Helper()
	for _, name := range names {
		rig.Await(s.t, "a call to reach "+name, func() bool {
			return h.Client.Call(s.t.Context(), name, "sensor.read", nodeproto.Args{"device": "door"}, false).OK
		})
	}
}

func (s *site) ask(h *hub, text string, flags ...string) func() rig.Output {
	return rig.Begin(s.t, h.Command(append([]string{"agent", "-m", text}, flags...)...))
}

func (s *site) transcript(session string, only sessions.Type) []sessions.Entry {
	s.t.Helper()
	entries, err := sessions.New(filepath.Join(s.shared, "agents")).Read(turn.Session{Agent: "main", Name: session})
	rig.Check(s.t, err)
	return slices.DeleteFunc(entries, func(e sessions.Entry) bool { return e.Type != only })
}

// get sends a request with no token.
func (s *site) get(url string) (int, string) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, url, nil)
	rig.Check(s.t, err)
	return s.send(request)
}

func (s *site) send(request *http.Request) (int, string) {
	s.t.Helper()
	response, err := http.DefaultClient.Do(request)
	rig.Check(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	rig.Check(s.t, err)
	return response.StatusCode, string(text)
}

// obedient calls node_call with each line that follows "do ", and then repeats the last result. It echoes anything else.
func obedient(_ context.Context, req llm.Request) (llm.Reply, error) {
	said, results := llmtest.LastTurn(req)
	orders, commanded := strings.CutPrefix(said, "do ")
	switch lines := strings.Split(orders, "\n"); {
	case !commanded:
		return llmtest.Say("you said " + said), nil
	case len(results) < len(lines):
		return llmtest.Call("node_call", lines[len(results)]), nil
	}
	return llmtest.Say(results[len(results)-1]), nil
}

func order(node, command string, args nodeproto.Args) string {
	text, _ := json.Marshal(map[string]any{"node": node, "command": command, "args": args})
	return string(text)
}

// shell is the order to run script in a node's world.
func shell(e *rig.Edge, script string) string {
	return order(e.Name, "system.run", nodeproto.Args{"command": []any{"sh", "-c", `cd "$1"; ` + script, "free", e.World}, "timeoutMs": 600_000})
}
