// Package pool makes one provider of the models on all nodes. It follows what each
// node announces, queues requests, and carries them over streams that the nodes dial.
//
// It makes only low-tier calls that change nothing, and on its own account. Whoever
// may talk to an agent therefore gets the model's words and no other reach.
package pool

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"tendril/hub/audit"
	"tendril/hub/fleet"
	"tendril/nodeproto"
	"tendril/nodeproto/guard"
	"tendril/nodeproto/modelproto"
)

const (
	// grace is how long a server that has just gone, or has not been heard since the
	// hub started, is waited for. A node reconnects within that time.
	grace = 10 * time.Second
	// maxDevices is how many servers of one node are used.
	maxDevices = 8
	// longestPause is between two tries to hear from a node that is online.
	longestPause = time.Minute
)

// Nodes is the part of [fleet.Fleet] that a pool uses.
type Nodes interface {
	List(labels ...string) []fleet.Node
	Get(name string) (fleet.Node, error)
	Call(ctx context.Context, order fleet.Order) (fleet.Answer, error)
}

// Roll is the part of [tendril/hub/trusted.Roll] that a pool uses.
type Roll interface {
	Founder(node string) bool
	Admits(node string) bool
}

// Pool is safe for concurrent use.
type Pool struct {
	nodes  Nodes
	roll   Roll
	record func(audit.Entry)
	life   context.Context
	stop   context.CancelFunc
	calls  sync.WaitGroup

	mu      sync.Mutex
	servers []*server // by name
	queue   []*ticket // oldest first
	homes   map[string]*server
	news    chan struct{} // closed and replaced when a server changes
}

// server is one device of one node. Pool.mu guards all but its names.
type server struct {
	node, device string
	roll         Roll
	// inventory keeps the models that it last had while it is down.
	inventory modelproto.Inventory
	heard     bool
	// down says why it cannot be used, and expected until when it is waited for.
	down     string
	expected time.Time
	// epoch counts the times that it has come up.
	epoch   int
	running int
	idle    []*line
	clients map[string]*client

	wake   chan struct{}
	forget context.CancelFunc
}

// New returns a pool that knows no node yet. It has record note each stream for inference that it opens.
func New(nodes Nodes, roll Roll, record func(audit.Entry)) *Pool {
	p := &Pool{nodes: nodes, roll: roll, record: record, homes: map[string]*server{}, news: make(chan struct{})}
	p.life, p.stop = context.WithCancel(context.Background())
	return p
}

// Start takes in the nodes that had a model server when they were last seen.
func (p *Pool) Start() {
	for _, node := range p.nodes.List() {
		if len(devicesOf(node)) > 0 {
			p.NodeChanged(node.Name)
		}
	}
}

// Close ends every stream.
func (p *Pool) Close() {
	p.mu.Lock()
	p.stop()
	p.mu.Unlock()
	p.calls.Wait()
}

func devicesOf(node fleet.Node) []string {
	if node.Manifest != nil {
		for _, offer := range node.Manifest.Commands {
			if offer.Name == modelproto.Infer.Name {
				return offer.Devices[:min(len(offer.Devices), maxDevices)]
			}
		}
	}
	return nil
}

// NodeChanged is for [fleet.Fleet.Watch].
func (p *Pool) NodeChanged(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	node, _ := p.nodes.Get(name) // one that is revoked has no devices
	devices, before := devicesOf(node), len(p.servers)
	p.servers = slices.DeleteFunc(p.servers, func(s *server) bool {
		gone := s.node == name && !slices.Contains(devices, s.device)
		if gone {
			s.forget()
		}
		return gone
	})
	if p.life.Err() != nil || len(devices) == 0 && len(p.servers) == before {
		return
	}
	for _, device := range devices {
		i, known := slices.BinarySearchFunc(p.servers, device, func(s *server, device string) int {
			return cmp.Or(cmp.Compare(s.node, name), cmp.Compare(s.device, device))
		})
		if !known {
			p.servers = slices.Insert(p.servers, i, p.add(name, device))
		}
		select {
		case p.servers[i].wake <- struct{}{}:
		default:
		}
	}
	p.changed()
}

// add needs p.mu.
func (p *Pool) add(node, device string) *server {
	ctx, forget := context.WithCancel(p.life)
	s := &server{
		node: node, device: device, roll: p.roll, down: "it has not listed its models yet", expected: time.Now().Add(grace),
		clients: map[string]*client{}, wake: make(chan struct{}, 1), forget: forget,
	}
	p.calls.Go(func() { p.follow(ctx, s) })
	return s
}

// changed needs p.mu.
func (p *Pool) changed() {
	p.dispatch()
	close(p.news)
	p.news = make(chan struct{})
}

// order prepares a call. Nobody could approve every request, so a node whose guard
// asks for that is left out.
func (p *Pool) order(s *server, spec *nodeproto.Spec) (fleet.Order, error) {
	node, err := p.nodes.Get(s.node)
	if err != nil {
		return fleet.Order{}, err
	} else if !node.Online {
		return fleet.Order{}, nodeproto.Refuse(nodeproto.CodeOffline, "the node is offline")
	}
	action, err := node.Manifest.Resolve(spec.Name, nodeproto.Args{"device": s.device})
	if err != nil {
		return fleet.Order{}, err
	} else if tier := guard.Match(node.Manifest.Rules, action).Tier; tier != nodeproto.Low || action.Changes {
		return fleet.Order{}, nodeproto.Refuse(nodeproto.CodeDenied, "its guard makes %s %s tier, and the hub uses it only if that is low", spec.Name, tier)
	}
	return fleet.Order{Node: s.node, Action: action, Origin: nodeproto.Initiative, Tier: nodeproto.Low}, nil
}

// Server is how one device of one node stands.
type Server struct {
	Node   string `json:"node"`
	Device string `json:"device"`
	modelproto.Inventory
	// Running counts the hub's requests, and Waiting those in its queue that this server could take.
	Running int `json:"running"`
	Waiting int `json:"waiting"`
	// Latecomer is true if the node had no model server when it joined.
	Latecomer bool `json:"latecomer,omitempty"`
}

// Servers lists them by name.
func (p *Pool) Servers() []Server {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := []Server{}
	for _, s := range p.servers {
		one := Server{Node: s.node, Device: s.device, Inventory: s.inventory, Running: s.running, Latecomer: !p.roll.Founder(s.node)}
		one.Problem = s.down
		for _, t := range p.queue {
			if _, has := t.on(s); has {
				one.Waiting++
			}
		}
		all = append(all, one)
	}
	return all
}
