// Package updates keeps open dashboards current, over one WebSocket each. A socket,
// unlike a long response, takes none of the six connections that a browser allows
// for a host, so open tabs cannot hold up a halt.
//
// Nothing is queued. A tab is sent how the fleet differs from what it was last
// sent, and which of the topics that it follows have changed; it fetches those from
// the API itself. However much happens, a slow tab costs the same as a fast one.
package updates

import (
	"context"
	"net/http"
	"sync"

	"github.com/coder/websocket"

	"tendril/hub/access"
	"tendril/hub/fleet"
	"tendril/hub/web/signin"
	"tendril/nodeproto"
)

// Limits on those who listen.
const (
	MaxTabs   = 128
	MaxTopics = 32
	maxWish   = 16 << 10 // bytes
)

// Fleet is the topic that every tab follows.
const Fleet = "fleet"

// Wish is what a tab sends: all the topics that it now follows.
type Wish struct {
	Topics []string `json:"topics"`
}

// Update is what a tab is sent. One comes every few seconds even if it is empty,
// so that the tab can tell a quiet hub from a lost one.
type Update struct {
	// Nodes are those that are new or have changed. The first update has them all.
	Nodes []Node   `json:"nodes,omitempty"`
	Gone  []string `json:"gone,omitempty"`
	// Pending are the first of the nodes that wait for approval, if those have changed.
	Pending []fleet.Node `json:"pending,omitzero"`
	Halted  bool         `json:"halted"`
	// Stale are the topics to fetch again. A topic is stale when it is first followed.
	Stale []string `json:"stale,omitempty"`
}

// Source is the part of [fleet.Fleet] that a feed reads.
type Source interface {
	List(labels ...string) []fleet.Node
	Pending() []fleet.Node
	Halted() bool
}

// Options are what a [Feed] is made from.
type Options struct {
	Fleet Source
	// Stamp serves topics whose changes nobody announces. It is asked every second
	// for each that is followed, and a new answer makes the topic stale.
	Stamp func(topic string) int64
	// Listen runs for as long as each tab is connected, for news that is too costly
	// to gather while nobody looks.
	Listen func(ctx context.Context, touch func(topic string))
}

// Feed is safe for concurrent use.
type Feed struct {
	Options
	ctx     context.Context
	stop    context.CancelFunc
	serving sync.WaitGroup

	mu   sync.RWMutex
	tabs map[*tab]bool
}

// New returns a feed with no tabs.
func New(opts Options) *Feed {
	f := &Feed{Options: opts, tabs: map[*tab]bool{}}
	f.ctx, f.stop = context.WithCancel(context.Background())
	return f
}

// Touch says that a topic has changed. It does not block.
func (f *Feed) Touch(topic string) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for t := range f.tabs {
		t.touch(topic)
	}
}

// Close disconnects every tab, which closing an HTTP server does not.
func (f *Feed) Close() {
	f.mu.Lock()
	f.stop()
	f.mu.Unlock()
	f.serving.Wait()
}

func (f *Feed) add(t *tab) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ctx.Err() != nil {
		return nodeproto.Refuse(nodeproto.CodeUnavailable, "the hub is stopping")
	} else if len(f.tabs) >= MaxTabs {
		return nodeproto.Refuse(nodeproto.CodeBusy, "%d dashboards are open already", MaxTabs)
	}
	f.tabs[t] = true
	f.serving.Add(1)
	return nil
}

func (f *Feed) remove(t *tab) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.tabs, t)
	f.serving.Done()
}

// Serve keeps one tab current until it leaves. The request's origin must have been checked.
func (f *Feed) Serve(w http.ResponseWriter, r *http.Request, _ access.Caller) error {
	t := newTab(f.Options)
	if err := f.add(t); err != nil {
		return err
	}
	defer f.remove(t)
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{
		InsecureSkipVerify: true, Subprotocols: []string{signin.Protocol}, CompressionMode: websocket.CompressionNoContextTakeover,
	})
	if err != nil {
		return nil // Accept has answered
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(maxWish)

	ctx, cancel := context.WithCancel(r.Context())
	defer context.AfterFunc(f.ctx, cancel)()
	var parts sync.WaitGroup
	parts.Go(func() { defer cancel(); t.read(ctx, conn) })
	parts.Go(func() { defer cancel(); t.write(ctx, conn) })
	parts.Go(func() { f.Listen(ctx, t.touch) })
	parts.Wait()
	return nil
}
