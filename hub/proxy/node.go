package proxy

import (
	"context"
	"io"
	"net"
	"sync"
	"time"

	"tendril/hub/fleet"
	"tendril/internal/bootclock"
	"tendril/internal/keys"
	"tendril/nodeproto"
	"tendril/nodeproto/guard"
)

// Peer is one connection of a node that has proved its key.
type Peer struct {
	// Key must belong to an admitted node, which gives the peer its name.
	Key     keys.Fingerprint
	Address string
	// Manifest is what it offers. Its rules are ignored.
	Manifest nodeproto.Manifest
	// Run runs one command that has passed the guard; several may run at once. When
	// ctx ends it stops the command and returns within a second. Its error is from
	// [nodeproto.Refuse] if nothing happened, and [nodeproto.Lose] if it cannot tell,
	// in which case a halt does not count as confirmed.
	Run func(ctx context.Context, req Request) (Reply, error)
}

// Request is a call that has passed the guard.
type Request struct {
	nodeproto.Action
	// StartBy is the last moment at which the command may be sent on.
	StartBy time.Time
	// Pipe leads to the caller of a piped command, and is closed when the call ends.
	// It has no buffer: a write waits for the other end to read. A read or write
	// fails once it has waited for [nodeproto.StreamStall].
	Pipe io.ReadWriteCloser
}

// Reply is what a command produced.
type Reply struct {
	// Data is encoded as JSON, of [nodeproto.MaxData] bytes at most.
	Data any
	// Media is a picture or other file. It is stored as a blob of MediaType.
	Media     []byte
	MediaType string
}

// Node is a peer as the fleet sees it. It is safe for concurrent use.
type Node struct {
	host *Host
	peer Peer
	name string
	link *fleet.Link
	ctx  context.Context
	end  context.CancelCauseFunc

	greeted    chan struct{} // closed once the link has taken the hello
	offering   sync.Mutex    // keeps the fleet's manifest and this one alike
	confirming sync.Mutex    // keeps statuses in the order of their states
	events     stream
	readings   stream

	mu       sync.Mutex
	manifest *nodeproto.Manifest
	gate     *guard.Gate
	halt     nodeproto.Halt
	runs     map[uint64]*run
	stopped  []*run // what the present halt cancelled
}

// Attach brings peer online, in place of any older connection with its key.
func (h *Host) Attach(peer Peer) (*Node, error) {
	name, err := h.fleet.Identify(peer.Key)
	if err != nil {
		return nil, err
	}
	manifest, err := h.guarded(name, peer.Manifest)
	if err != nil {
		return nil, err
	}
	n := &Node{
		host: h, peer: peer, name: name, manifest: manifest, greeted: make(chan struct{}),
		gate: guard.NewGate(name, &h.fleet.GrantKey.PublicKey), runs: map[uint64]*run{},
	}
	n.ctx, n.end = context.WithCancelCause(context.Background())
	n.link = h.fleet.Attach(name, peer.Key, transport{n})
	defer close(n.greeted)
	hello := nodeproto.Hello{Version: nodeproto.Version, Nonce: n.gate.Nonce(), Status: nodeproto.Status{Clock: bootclock.Now()}, Manifest: *manifest}
	if err := n.tell(nodeproto.KindHello, hello); err != nil {
		return nil, err
	}
	return n, nil
}

// Name is the node's name in the fleet.
func (n *Node) Name() string { return n.name }

// Context ends when the node is closed, revoked or replaced, and so do the contexts
// of its commands. The cause says why. The caller must then close its socket.
func (n *Node) Context() context.Context { return n.ctx }

// Close takes the node offline. The reason, which must not be nil, is shown to people.
func (n *Node) Close(reason error) {
	n.link.Close(reason)
	n.end(reason)
}

// Offer replaces the node's manifest, and cancels the commands that it no longer holds.
func (n *Node) Offer(manifest nodeproto.Manifest) error {
	next, err := n.host.guarded(n.name, manifest)
	if err != nil {
		return err
	}
	n.offering.Lock()
	defer n.offering.Unlock()
	n.mu.Lock()
	n.manifest = next
	for _, r := range n.runs {
		if _, err := next.Resolve(r.action.Name, r.action.Args); err != nil {
			r.cancel(nodeproto.Refuse(nodeproto.CodeUnavailable, "%s was switched off on %s", r.action.Name, n.name))
		}
	}
	n.mu.Unlock()
	return n.link.Offer(next)
}

// tell hands the fleet a message. No packet carries it, so no packet's limit applies.
func (n *Node) tell(kind nodeproto.Kind, message any) error {
	payload, err := nodeproto.Marshal(message)
	if err == nil {
		err = n.link.Receive(kind, payload)
	}
	if err != nil {
		n.Close(err)
	}
	return err
}

// transport takes the fleet's messages, which come in order and once each. It never
// blocks, and answers from other goroutines.
type transport struct{ node *Node }

func (t transport) Send(kind nodeproto.Kind, payload []byte) error {
	n := t.node
	if err := context.Cause(n.ctx); err != nil {
		return err
	}
	switch kind {
	case nodeproto.KindState:
		return nodeproto.Handle(kind, payload, n.obey)
	case nodeproto.KindCall:
		return nodeproto.Handle(kind, payload, n.call)
	case nodeproto.KindCancel:
		return nodeproto.Handle(kind, payload, n.cancel)
	case nodeproto.KindBye:
		return nodeproto.Handle(kind, payload, func(bye nodeproto.Bye) error { n.end(bye.Error); return nil })
	}
	return nil
}

func (t transport) Close()       { t.node.end(net.ErrClosed) }
func (t transport) Addr() string { return t.node.peer.Address }
