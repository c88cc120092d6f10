package rig

import (
	"path/filepath"
	"strings"

	"tendril/edge"
	"tendril/hub/api"
	"tendril/simulations/cable"
)

// Edge is a real `tendril-edge run`.
type Edge struct {
	*Process
	Name, Home string
	// World is a folder outside its home, for the files that stand for its hardware.
	World string
	// Cable is set if it reaches its hub through one.
	Cable *cable.Cable
}

// NewEdge prepares an edge in home, which has neither joined nor started.
func NewEdge(t T, name, home, config string) *Edge {
	t.Helper()
	e := &Edge{Name: name, Home: home, World: t.TempDir()}
	e.Process = NewProcess(t, []string{"TENDRIL_EDGE_HOME=" + home}, Program(t, "tendril-edge"), "run")
	e.Configure(config)
	return e
}

// Configure writes edge.yaml. In it, $WORLD stands for the World folder.
func (e *Edge) Configure(config string) {
	e.t.Helper()
	Write(e.t, filepath.Join(e.Home, edge.ConfigFile), strings.ReplaceAll(config, "$WORLD", e.World))
}

// Join joins h directly.
func (e *Edge) Join(h *Hub) {
	e.t.Helper()
	e.CLI("join", Do(h, api.Invite, api.InviteOptions{}).Invite, "--name", e.Name).OK()
}

// JoinByCable joins h through a new [Edge.Cable].
func (e *Edge) JoinByCable(h *Hub) {
	e.t.Helper()
	var err error
	e.Cable, err = cable.Lay(h.Nodes)
	Check(e.t, err)
	e.t.Cleanup(e.Cable.Close)
	e.CLI("join", Do(h, api.Invite, api.InviteOptions{Addresses: []string{e.Cable.Addr()}}).Invite, "--name", e.Name).OK()
}

// StartEdge returns an edge that is online, through a cable.
func (h *Hub) StartEdge(name, config string) *Edge {
	h.t.Helper()
	e := NewEdge(h.t, name, h.t.TempDir(), config)
	e.JoinByCable(h)
	e.Spawn()
	h.AwaitOnline(name, true)
	return e
}

// Set writes a file of the edge's world.
func (e *Edge) Set(name, content string) {
	e.t.Helper()
	Write(e.t, filepath.Join(e.World, name), content)
}

// Get reads a file of the edge's world.
func (e *Edge) Get(name string) string { return Read(filepath.Join(e.World, name)) }

// AwaitValue waits until a file of the edge's world holds content.
func (e *Edge) AwaitValue(name, content string) {
	e.t.Helper()
	Await(e.t, name+" to be "+content, func() bool { return e.Get(name) == content })
}
