// Package gateway stands between the chat platforms and the agents. It keeps each account
// connected, decides who is heard, hands their messages to the agent that routing names,
// and brings replies and requests for approval back.
package gateway

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"tendril/hub/audit"
	"tendril/hub/channels"
	"tendril/hub/channels/pace"
	"tendril/hub/chat"
	"tendril/hub/outgoing"
	"tendril/hub/pairing"
	"tendril/hub/settings"
	"tendril/internal/blob"
	"tendril/internal/store"
)

// Options are what a [Gateway] is made from.
type Options struct {
	Types Types
	Store *store.DB
	Blobs *blob.Store
	Audit *audit.Log
	Log   *slog.Logger
	// Held is set in a cluster, and fails once this hub's term is over.
	Held func() error
}

// Gateway is safe for concurrent use. It is the [outgoing.Directory] of its queue.
type Gateway struct {
	Options
	Outgoing *outgoing.Queue
	Pairing  *pairing.Book

	chat    *chat.Service
	current atomic.Pointer[roster]
	life    context.Context
	stop    context.CancelFunc
	// mu keeps work from beginning once the gateway has closed, and changing has the
	// accounts started and stopped by one caller at a time.
	mu, changing sync.Mutex
	busy         sync.WaitGroup
	connected    bool

	cursors     store.Table[string]
	habits      store.Table[habits]
	backlogs    store.Table[backlog]
	marks       store.Table[mark]
	relays      store.Table[relay]
	lobby       lobby
	whereabouts *whereabouts
	writers     sync.Map // from a message's id to its *writer
	commands    sync.Map // the ids of the slash commands that are running
	asked       sync.Map // the ids of the requests for approval that have been seen
	pressing    sync.Mutex

	guests, crowd, bots, chatter pace.Limit
}

// Open checks the config's channels and opens the queue in front of them. No account
// connects before [Gateway.Connect].
func Open(opts Options, from *settings.Hub) (g *Gateway, err error) {
	g = &Gateway{
		Options: opts, Pairing: pairing.New(opts.Store, opts.Audit),
		cursors: store.NewTable[string](opts.Store, "chat-cursors"), habits: store.NewTable[habits](opts.Store, "chat-habits"),
		backlogs: store.NewTable[backlog](opts.Store, "chat-backlogs"), marks: store.NewTable[mark](opts.Store, "chat-marks"),
		relays: store.NewTable[relay](opts.Store, "chat-relays"), lobby: lobby{table: store.NewTable[parked](opts.Store, "chat-lobby-v1")},

		guests: pace.Limit{Burst: 30, Every: 20 * time.Second}, crowd: pace.Limit{Burst: 300, Every: time.Second},
		bots: pace.Limit{Burst: 8, Every: 10 * time.Minute}, chatter: pace.Limit{Burst: 300, Every: 200 * time.Millisecond},
	}
	g.life, g.stop = context.WithCancel(context.Background())
	g.current.Store(&roster{})
	if g.whereabouts, err = loadWhereabouts(opts.Store); err != nil {
		return nil, err
	} else if err := g.Apply(from); err != nil {
		return nil, err
	}
	g.Outgoing, err = outgoing.Open(opts.Store, g, opts.Log)
	return g, err
}

// Serve joins the gateway to the chat service, before that resumes its inbox.
func (g *Gateway) Serve(service *chat.Service) {
	g.chat = service
	service.Commands = append(service.Commands, g.slashCommands()...)
	service.Finishers = append(service.Finishers, g.finish)
	service.Stoppers, service.Settlers = append(service.Stoppers, g.lobby.stop), append(service.Settlers, g.lobby.settle)
	g.watchApprovals()
}

// Connect starts the accounts, once the inbox has been resumed.
func (g *Gateway) Connect() error {
	g.changing.Lock()
	defer g.changing.Unlock()
	if err := g.resumeLobby(); err != nil {
		return err
	}
	g.connected = true
	for _, a := range g.current.Load().accounts {
		a.start()
	}
	return g.resumeRelays()
}

// Prepare checks fresh settings, and changes nothing until commit is called. That puts
// them in force, and restarts only the accounts whose entries have changed.
func (g *Gateway) Prepare(from *settings.Hub) (commit func(), err error) {
	next, err := g.read(from)
	if err != nil {
		return nil, err
	}
	return func() {
		g.changing.Lock()
		defer g.changing.Unlock()
		for id, old := range g.current.Swap(next).accounts {
			if next.accounts[id] != old {
				old.halt()
			}
		}
		for _, a := range next.accounts {
			if g.connected {
				a.start()
			}
		}
	}, nil
}

// Apply is [Gateway.Prepare] and its commit.
func (g *Gateway) Apply(from *settings.Hub) error {
	commit, err := g.Prepare(from)
	if err == nil {
		commit()
	}
	return err
}

// Senders implements [outgoing.Directory].
func (g *Gateway) Senders() map[string]channels.Sender { return g.current.Load().senders }

// MaySend implements [outgoing.Directory].
func (g *Gateway) MaySend() error {
	if g.Held == nil {
		return nil
	}
	return g.Held()
}

// Handler returns that of the account with this id, or nil if it takes no requests.
func (g *Gateway) Handler(id string) http.Handler {
	if a := g.current.Load().accounts[id]; a != nil {
		handler, _ := a.line.Platform.(http.Handler)
		return handler
	}
	return nil
}

// accountAt is the one that an address is on, or nil if the config no longer has it.
func (g *Gateway) accountAt(address string) *account {
	id, _, _ := strings.Cut(address, ":")
	return g.current.Load().accounts[id]
}

// spawn runs work in the background, and reports false if the gateway has closed.
func (g *Gateway) spawn(work func()) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.life.Err() != nil {
		return false
	}
	g.busy.Go(work)
	return true
}

// Sweep forgets what is too old to matter.
func (g *Gateway) Sweep() error {
	const week = 7 * 24 * time.Hour
	_, backlogs := g.backlogs.DeleteFunc(func(b backlog) bool { return time.Since(b.Time) > week })
	_, marks := g.marks.DeleteFunc(func(m mark) bool { return time.Since(m.Time) > week })
	return errors.Join(backlogs, marks, g.Pairing.Sweep(), g.Outgoing.Sweep())
}

// Close disconnects the accounts, and stops the queue.
func (g *Gateway) Close() {
	g.mu.Lock()
	g.stop()
	g.mu.Unlock()
	g.busy.Wait()
	g.Outgoing.Close()
}
