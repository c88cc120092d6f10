// Package livetest is a hub for testing rules and alerts inside a synctest
// bubble. Its store and its history are real, and its nodes are pretended.
package livetest

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"tendril/hub/calls"
	"tendril/hub/fleet"
	"tendril/hub/history"
	"tendril/hub/rules/live"
	"tendril/internal/config"
	"tendril/internal/store"
	"tendril/nodeproto"
)

// Part is a running set of rules or alerts.
type Part interface {
	Run(context.Context)
	Samples(node string, samples []history.Sample)
	NodeChanged(node string)
}

// Hub is safe for concurrent use. Its methods return once their effects have run out.
type Hub struct {
	live.World
	t       *testing.T
	dir     string
	history *history.Store
	part    Part
	stop    func()
	seq     uint64

	mu     sync.Mutex
	nodes  map[string]fleet.Node
	answer func(context.Context, calls.Request) calls.Result
}

// New returns a hub that knows some nodes, which are offline, and runs nothing yet. It is midnight.
func New(t *testing.T, nodes ...string) *Hub {
	time.Sleep(time.Until(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))) // history distrusts any date before a bubble's first
	h := &Hub{t: t, dir: t.TempDir(), nodes: map[string]fleet.Node{}}
	for _, name := range nodes {
		h.nodes[name] = fleet.Node{Name: name, Labels: []string{"yard"}, Manifest: Manifest()}
	}
	h.open()
	t.Cleanup(h.close)
	return h
}

// Manifest has a polled temp, a door that reports only changes, a siren, a
// lock that its guard denies, a mode with choices, and a camera.
func Manifest() *nodeproto.Manifest {
	value := []nodeproto.Field{{Name: "value", Type: nodeproto.Number}}
	return &nodeproto.Manifest{
		Devices: []nodeproto.Device{
			{ID: "temp", Fields: value, StaleAfter: nodeproto.Duration(time.Minute)},
			{ID: "door", Fields: value}, {ID: "siren", Fields: value, Writable: true}, {ID: "lock", Writable: true}, {ID: "cam"},
			{ID: "mode", Fields: []nodeproto.Field{{Name: "value", Type: nodeproto.Text}}, Writable: true, Choices: []string{"eco", "heat"}},
		},
		Commands: []nodeproto.Offer{
			{Spec: nodeproto.OutputSet, Devices: []string{"siren", "lock", "mode"}},
			{Spec: nodeproto.CameraSnap, Devices: []string{"cam"}}, {Spec: nodeproto.SystemNotify},
		},
		Rules: []nodeproto.Rule{{Device: "lock", Tier: nodeproto.Deny}},
	}
}

func (h *Hub) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *Hub) open() {
	db, err := store.Open(h.dir, store.Large)
	h.check(err)
	h.history, h.part, h.stop = history.Open(db), nil, func() {}
	h.World = live.World{Fleet: h, History: h.history, Call: h.call, Store: db, Log: slog.New(slog.DiscardHandler), Zone: time.UTC}
}

func (h *Hub) close() {
	h.stop()
	h.check(h.Store.Close())
}

// List parses a config that is one list under key.
func List(t *testing.T, key, items string) (sections []config.Section) {
	t.Helper()
	file, err := config.Parse("tendril.yaml", []byte(key+":\n"+items), config.Env{})
	if err == nil {
		err = file.Key(key).Decode(&sections)
	}
	if err != nil {
		t.Fatal(err)
	}
	return sections
}

// Run runs part until the hub restarts.
func (h *Hub) Run(part Part) {
	h.part = part
	h.history.OnSamples(part.Samples)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { part.Run(ctx) })
	h.stop = func() {
		cancel()
		running.Wait()
	}
	synctest.Wait()
}

// Restart stops the hub for a while. Afterwards every node is offline, and nothing runs.
func (h *Hub) Restart(down time.Duration) {
	h.close()
	time.Sleep(down)
	h.open()
	h.Disconnect(slices.Collect(maps.Keys(h.nodes))...)
}

// Pass lets virtual time pass.
func (*Hub) Pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// Get implements [live.Fleet].
func (h *Hub) Get(name string) (fleet.Node, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	node, known := h.nodes[name]
	if !known {
		return node, nodeproto.Refuse(nodeproto.CodeUnknownNode, "unknown node %q", name)
	}
	return node, nil
}

// List implements [live.Fleet].
func (h *Hub) List(labels ...string) (nodes []fleet.Node) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(h.nodes)) {
		if !slices.ContainsFunc(labels, func(label string) bool { return !slices.Contains(h.nodes[name].Labels, label) }) {
			nodes = append(nodes, h.nodes[name])
		}
	}
	return nodes
}

// Change alters some nodes, which join if they are new.
func (h *Hub) Change(alter func(*fleet.Node), names ...string) {
	for _, name := range names {
		h.mu.Lock()
		node, known := h.nodes[name]
		if !known {
			node = fleet.Node{Name: name, Labels: []string{"yard"}, Manifest: Manifest()}
		}
		alter(&node)
		h.nodes[name] = node
		h.mu.Unlock()
		if h.part != nil {
			h.part.NodeChanged(name)
		}
	}
	synctest.Wait()
}

// Connect brings nodes online.
func (h *Hub) Connect(names ...string) {
	h.Change(func(n *fleet.Node) { n.Online, n.Since = true, time.Now() }, names...)
}

// Disconnect takes nodes offline.
func (h *Hub) Disconnect(names ...string) {
	h.Change(func(n *fleet.Node) { n.Online = false }, names...)
}

func (h *Hub) run(age time.Duration) nodeproto.Run {
	h.seq++
	return nodeproto.Run{Stream: "test", First: h.seq, Zero: time.Now().Add(-age).UnixMilli()}
}

// Sample delivers a reading that was made age ago.
func (h *Hub) Sample(node, reading string, value any, age time.Duration) {
	h.check(h.history.RecordReadings(node, nodeproto.Batch[nodeproto.Reading]{Run: h.run(age), Records: []nodeproto.Reading{{Name: reading, Value: value}}}))
	synctest.Wait()
}

// Event delivers an event that happened age ago.
func (h *Hub) Event(node, name, data string, age time.Duration) {
	h.event(node, name, data, h.run(age))
}

// UndatedEvent delivers an event from a boot that never learnt the date.
func (h *Hub) UndatedEvent(node, name string) {
	run := h.run(0)
	run.Estimated = true
	h.event(node, name, "{}", run)
}

func (h *Hub) event(node, name, data string, run nodeproto.Run) {
	h.check(h.history.RecordEvents(node, nodeproto.Batch[nodeproto.Event]{Run: run, Records: []nodeproto.Event{{Name: name, Data: json.RawMessage(data)}}}))
	synctest.Wait()
}

// Answer has calls to nodes that are online, and not halted, go to answer.
func (h *Hub) Answer(answer func(context.Context, calls.Request) calls.Result) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.answer = answer
}

func (h *Hub) call(ctx context.Context, request calls.Request) calls.Result {
	h.mu.Lock()
	node, answer := h.nodes[request.Node], h.answer
	h.mu.Unlock()
	switch {
	case !node.Online:
		return calls.Result{Error: nodeproto.Refuse(nodeproto.CodeOffline, "the node %s is offline", request.Node)}
	case node.Halted:
		return calls.Result{Error: nodeproto.ErrHalted}
	}
	return answer(ctx, request)
}
