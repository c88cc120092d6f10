// Package fleet knows the hub's nodes: who may join, who is connected, who is
// halted, and how to call them. It does not decide who may call; package calls does.
//
// Lock order: Fleet.admin, Link.sending, Fleet.naming, Fleet.mu, Link.mu. Only the first three
// are ever held across I/O.
package fleet

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"tendril/hub/audit"
	"tendril/internal/blob"
	"tendril/internal/keys"
	"tendril/internal/store"
	"tendril/internal/suggest"
	"tendril/nodeproto"
)

// Options are what a fleet is made from.
type Options struct {
	Home  string
	Store *store.DB
	Blobs *blob.Store
	Audit *audit.Log
	Log   *slog.Logger
	// GrantKey signs grants. Nodes learn its public half when they join.
	GrantKey *ecdsa.PrivateKey
	Recorder Recorder
	// Addresses, if set, says where nodes can reach the hub. It is asked for each
	// state that is sent, so it must be quick. Call [Fleet.Restate] after a change.
	Addresses func() []string
	// Note, if set, records an event that the hub has noticed of a node.
	Note func(node, event string, data any) error
}

// Fleet is safe for concurrent use.
type Fleet struct {
	Options
	members   store.Table[member]
	manifests *manifests
	invites   store.Table[invite]
	orders    store.Table[orders]
	pasts     store.Table[past]
	opened    time.Time

	admin  sync.Mutex   // serialises changes of membership
	naming sync.RWMutex // held by a rename, and shared by what goes by a link's name

	mu        sync.Mutex
	nodes     map[string]*node
	byKey     map[keys.Fingerprint]*node
	byFile    map[string]*node
	unsettled []*node        // those with a rename to finish
	storing   map[*node]bool // those whose past is being written
	halts     orders
	joined    chan struct{} // closed and replaced when any node comes online

	strangers map[keys.Fingerprint]*stranger // under mu
	arrivals  uint64                         // counts them

	watchers  []func(name string)
	followers []func(from, to string) error
	observers []func(Order, error)

	saving sync.Mutex // serialises writes of halts, without delaying a halt itself
}

// Open loads the fleet from the store. It waits for no node.
func Open(opts Options) (*Fleet, error) {
	f := &Fleet{
		Options:   opts,
		members:   store.NewTable[member](opts.Store, "nodes"),
		manifests: newManifests(opts.Store),
		invites:   store.NewTable[invite](opts.Store, "invites"),
		orders:    store.NewTable[orders](opts.Store, "halts"),
		pasts:     store.NewTable[past](opts.Store, "node-pasts-v1"),
		opened:    time.Now(),
		byFile:    map[string]*node{},
		storing:   map[*node]bool{},
		nodes:     map[string]*node{},
		byKey:     map[keys.Fingerprint]*node{},
		strangers: map[keys.Fingerprint]*stranger{},
		joined:    make(chan struct{}),
	}
	if err := f.load(); err != nil {
		return nil, err
	}
	err := f.manifests.load(func(file string, manifest *nodeproto.Manifest, stamp string) {
		if n := f.byFile[file]; n != nil {
			n.manifest, n.stored = manifest, stamp
		}
	})
	err = errors.Join(err, f.pasts.Each("", func(file string, p past) {
		if n := f.byFile[file]; n != nil {
			n.past = p
		}
	}))
	if err != nil {
		return nil, err
	}
	f.halts, _, err = f.orders.Get(ordersKey)
	return f, err
}

// Node is a snapshot of one node.
type Node struct {
	// ID is the start of the fingerprint of the key that the node joined with. It
	// stays the same through a rename, a rotation and a replacement.
	ID string `json:"id"`
	// Key is the start of the fingerprint of the key that it has now.
	Key     string    `json:"key,omitempty"`
	Name    string    `json:"name"`
	Online  bool      `json:"online"`
	Pending bool      `json:"pending,omitempty"`
	Halted  bool      `json:"halted"`
	Joined  time.Time `json:"joined"`
	// FirstName is the name that a renamed node joined with.
	FirstName string `json:"firstName,omitempty"`
	// Since is when the node came online or went offline, if this hub saw it.
	Since    time.Time `json:"since,omitzero"`
	Address  string    `json:"address,omitempty"`
	Platform string    `json:"platform,omitempty"`
	// Via is the edge that presents this node, as one does each of its phones.
	Via string `json:"via,omitempty"`
	// Uninvited marks a pending node that only knocked. All but its id and address is its own word.
	Uninvited bool `json:"uninvited,omitempty"`
	// Reason says why an offline node's last connection ended.
	Reason   string   `json:"reason,omitempty"`
	Labels   []string `json:"labels"`
	Commands []string `json:"commands"`
	// HubLabels are those of the labels that were set at the hub.
	HubLabels []string `json:"hubLabels,omitempty"`
	// Version is that of the node's program, as it last said.
	Version string `json:"version,omitempty"`
	// ClockSkew is how many seconds the node's date was ahead of the hub's when it last told it.
	ClockSkew *float64 `json:"clockSkew,omitempty"`
	// LastDisconnect is kept when the node returns, and when the hub restarts.
	LastDisconnect *Disconnect `json:"lastDisconnect,omitempty"`
	Clone          *Clone      `json:"clone,omitempty"`
	// Rotating is true while the node owes the hub a new key.
	Rotating bool         `json:"rotating,omitempty"`
	Replaced *Replacement `json:"replaced,omitempty"`
	// Described is false until the node's first connection.
	Described bool `json:"-"`
	// Early marks a node that joined a hub of the first release.
	Early bool `json:"-"`
	// Manifest is shared, and must not be changed.
	Manifest *nodeproto.Manifest `json:"manifest,omitempty"`
}

// State is "online" or "offline", with ", halted" and ", cloned" if it is.
func (n Node) State() string {
	state := "offline"
	if n.Online {
		state = "online"
	}
	if n.Halted {
		state += ", halted"
	}
	if n.Clone != nil {
		state += ", cloned"
	}
	return state
}

// halted needs f.mu.
func (f *Fleet) halted(n *node) bool { return n.halt.Merge(f.halts.of(n)).Halted }

func (f *Fleet) snapshot(n *node) Node {
	view := Node{
		ID: n.id(), Name: n.Name, Via: n.Via, Online: n.link != nil, Pending: n.Pending, Joined: n.Joined, Since: n.since,
		Halted: f.halted(n), Platform: n.manifest.Platform,
		Labels: merged(n.manifest.Labels, n.hubLabels()), Commands: n.manifest.CommandNames(), Manifest: n.manifest,
		Key: idOf(n.Key), HubLabels: slices.Clone(n.hubLabels()), Version: versionOf(n.manifest.Software), Described: n.stored != "",
		ClockSkew: n.past.Skew, LastDisconnect: n.past.Last, Rotating: n.Rotate, Replaced: n.Replaced, Early: n.Version == 0,
	}
	if len(n.Former) > 0 {
		view.FirstName = n.Former[0]
	}
	if n.Clone != nil {
		view.Clone = &n.Clone.Clone
	}
	if n.link != nil {
		view.Address = n.link.address
	} else if n.past.Last != nil && !n.since.IsZero() {
		view.Reason = n.past.Last.Reason
	}
	return view
}

// List returns the admitted nodes that carry all of labels, by name.
func (f *Fleet) List(labels ...string) []Node {
	return f.list(func(n *node) bool { return n.labelled(labels) })
}

// Pending returns the nodes that wait for a person's approval: the invited by
// name, then strangers in the order in which they came.
func (f *Fleet) Pending() []Node {
	views := f.list(func(n *node) bool { return n.Pending })
	f.mu.Lock()
	defer f.mu.Unlock()
	strangers := f.waitingStrangers()
	slices.SortFunc(strangers, func(a, b *stranger) int { return cmp.Compare(a.arrival, b.arrival) })
	for _, s := range strangers {
		views = append(views, s.snapshot(f))
	}
	return views
}

func (f *Fleet) list(keep func(*node) bool) []Node {
	var kept []*node
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, n := range f.nodes {
		if keep(n) {
			kept = append(kept, n)
		}
	}
	slices.SortFunc(kept, func(a, b *node) int { return strings.Compare(a.Name, b.Name) }) // snapshots are large to move
	views := make([]Node, len(kept))
	for i, n := range kept {
		views[i] = f.snapshot(n)
	}
	return views
}

// Select is [Fleet.List] for acting on nodes, where matching none is a mistake.
func (f *Fleet) Select(labels []string) ([]Node, error) {
	nodes := f.List(labels...)
	if len(labels) == 0 || len(nodes) == 0 {
		return nil, nodeproto.Refuse(nodeproto.CodeUnknownNode, "no node has the labels %.200q", strings.Join(labels, ","))
	}
	return nodes, nil
}

// Get returns the admitted node called name.
func (f *Fleet) Get(name string) (Node, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	n, err := f.admitted(name)
	if err != nil {
		return Node{}, err
	}
	return f.snapshot(n), nil
}

// Reachable is [Fleet.Get] for a node that must be online.
func (f *Fleet) Reachable(name string) (Node, error) {
	n, err := f.Get(name)
	if err == nil && !n.Online {
		err = offline(name)
	}
	return n, err
}

func offline(name string) error {
	return nodeproto.Refuse(nodeproto.CodeOffline, "the node %s is offline", name)
}

// admitted needs f.mu.
func (f *Fleet) admitted(name string) (*node, error) {
	switch n := f.nodes[name]; {
	case n == nil:
		return nil, nodeproto.Refuse(nodeproto.CodeUnknownNode, "unknown node %.80q%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(f.nodes))))
	case n.Pending:
		return nil, nodeproto.Refuse(nodeproto.CodePending, "the node %s is waiting for `tendril nodes approve %s`", name, name)
	default:
		return n, nil
	}
}

// AwaitOnline returns when the node is online, if it is unknown, or when ctx ends.
func (f *Fleet) AwaitOnline(ctx context.Context, name string) {
	for ctx.Err() == nil {
		f.mu.Lock()
		n, joined := f.nodes[name], f.joined
		done := n == nil || n.link != nil
		f.mu.Unlock()
		if done {
			return
		}
		select {
		case <-joined:
		case <-ctx.Done():
		}
	}
}
