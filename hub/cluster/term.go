package cluster

import (
	"context"
	"crypto/ecdsa"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"tendril/hub/audit"
	"tendril/hub/cluster/forward"
	"tendril/hub/cluster/jet"
	"tendril/hub/cluster/jetstore"
	"tendril/hub/cluster/lease"
	"tendril/hub/cluster/relay"
	"tendril/hub/fleet"
	"tendril/internal/keys"
	"tendril/internal/pause"
	"tendril/internal/statefile"
	"tendril/internal/store"
)

const (
	rosterFile    = "roster.json"
	rosterVersion = 1
	// standBack is how long a hub that failed to lead lets the others try.
	standBack = 3 * time.Second
)

// Term is one hub's time as the leader.
type Term struct {
	// Number is greater than that of any earlier term.
	Number uint64
	// Store is closed when the term is over.
	Store *store.DB
	Parts

	member *Member
	lease  *lease.Term
	desk   *forward.Desk
	// Member.mu guards these. stored has the orders that are being made the leader's own, as true once they are.
	stored map[string]bool
	roster string
}

// Parts are those of the running hub that the cluster uses.
type Parts struct {
	Fleet *fleet.Fleet
	Audit *audit.Log
	// Halt halts a node, or everything, in the operator's name.
	Halt func(node string) (fleet.HaltReport, error)
}

// Over ends with the term.
func (t *Term) Over() context.Context { return t.lease.Context() }

// Draining ends when the hub is asked to hand over.
func (t *Term) Draining() context.Context { return t.member.draining }

// Held returns nil once it is sure that no other hub leads, and otherwise why the term is
// over. It is to be asked just before anything that acts on the world.
func (t *Term) Held() error { return t.lease.Await(context.Background()) }

// campaign connects, and then leads whenever it can, until the hub is drained.
func (m *Member) campaign(life context.Context) error {
	var (
		conn   *jet.Conn
		office *lease.Lease
		shelf  *jetstore.Store
	)
	for _, step := range []func() error{
		func() (err error) { conn, err = jet.Dial(m.NATS); return err },
		func() error { m.conn.Store(conn); return m.listen(conn) },
		func() error { m.announce(); return m.audit(conn) },
		func() (err error) { office, err = lease.Open(m.draining, conn); return err },
		func() (err error) { shelf, err = jetstore.Prepare(m.draining, conn); return err },
	} {
		if err := m.persist(step); err != nil {
			return err
		}
	}
	m.mu.Lock()
	m.shelf = shelf
	m.mu.Unlock()
	office.Silent = m.isSilent
	for m.draining.Err() == nil {
		held, err := office.Acquire(m.draining, m.Hub)
		if err != nil {
			return err
		}
		stop := context.AfterFunc(life, func() { held.End(context.Cause(life)) })
		err = m.lead(&Term{member: m, lease: held, stored: map[string]bool{}})
		lost := context.Cause(held.Context())
		stop()
		held.Release()
		if lost != nil {
			m.Log.Warn("no longer leading the cluster", "reason", lost)
		} else if err != nil {
			m.note(fmt.Errorf("cannot lead: %w", err))
			_ = pause.For(m.draining, standBack)
		}
	}
	return nil
}

func (m *Member) audit(conn *jet.Conn) error {
	warnings, err := conn.Audit(m.draining)
	for _, warning := range warnings {
		m.Log.Warn(warning)
	}
	return err
}

// seal is the cluster's own record in the store.
type seal struct {
	Term uint64           `json:"term"`
	Key  keys.Fingerprint `json:"key"`
}

func seals(db *store.DB) store.Table[seal] { return store.NewTable[seal](db, "cluster") }

// readSeal fails if the store is not that of the volume, which has key. Before the first term the seal is zero.
func (c Config) readSeal(db *store.DB, key *ecdsa.PrivateKey) (seal, error) {
	last, found, err := seals(db).Get("seal")
	if found && last.Key != keys.Of(key) {
		err = fmt.Errorf("the key in %s is not this cluster's: every hub's cluster.shared must be the same volume", c.Dir)
	}
	return last, err
}

func (m *Member) lead(t *Term) (err error) {
	if t.Store, err = m.shelf.Open(t.lease); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.Store.Close()) }()
	last, err := m.readSeal(t.Store, m.Key)
	if err != nil {
		return err
	}
	m.mu.Lock()
	t.Number = max(last.Term, m.highest) + 1 // the store may have been restored from a backup
	m.mu.Unlock()
	if err := seals(t.Store).Put("seal", seal{t.Number, keys.Of(m.Key)}); err != nil {
		return err
	}
	return m.Lead(t)
}

// Open applies the halts that hubs gave while none led, and then lets every hub's nodes
// and callers in. It returns the listener of the HTTP that they forward, for a handler
// that is wrapped in [forward.Restore], and the function that cuts the nodes off again.
func (t *Term) Open(parts Parts) (listener net.Listener, shut func(), err error) {
	m := t.member
	t.Parts, t.desk = parts, forward.NewDesk(t.Over(), t.Number, parts.Fleet.ServeStream)
	var changed atomic.Bool
	changed.Store(true)
	t.Fleet.Watch(func(string) { changed.Store(true) })
	t.adoptAll()
	links, err := relay.NewSwitch(m.conn.Load(), t.Number, t.Fleet, t.lease.Sure)
	if err != nil {
		return nil, nil, err
	}
	ctx, stop := context.WithCancel(t.Over())
	var running sync.WaitGroup
	running.Go(func() { t.shareRoster(ctx, &changed) })
	running.Go(func() { t.reassure(ctx) })
	return t.desk, func() {
		m.mu.Lock()
		m.term = nil
		m.mu.Unlock()
		m.announce()
		_ = t.desk.Close()
		links.Close()
		stop()
		running.Wait()
	}, nil
}

// Announce tells the hubs that the term is served.
func (t *Term) Announce() {
	m := t.member
	m.mu.Lock()
	m.term, m.trouble = t, nil
	m.mu.Unlock()
	m.Log.Info("leading the cluster", "term", t.Number)
	m.announce()
}

// reassure tells the hubs when the term has outlived an election in NATS, since they refuse work until they hear.
func (t *Term) reassure(ctx context.Context) {
	for pause.For(ctx, tick) == nil {
		if !t.lease.Sure() && t.lease.Await(ctx) == nil {
			t.member.announce()
		}
	}
}

// shareRoster lets every hub know the nodes, for a time when none leads.
func (t *Term) shareRoster(ctx context.Context, changed *atomic.Bool) {
	m := t.member
	var shared fleet.Roster
	for ok := true; ok; ok = pause.For(ctx, tick) == nil {
		if !changed.Swap(false) {
			continue
		}
		roster := t.Fleet.Roster()
		if reflect.DeepEqual(roster, shared) || t.lease.Await(ctx) != nil {
			continue
		} else if err := statefile.Write(m.Own(rosterFile), rosterVersion, roster); err != nil {
			m.Log.Warn("cannot share the list of nodes", "error", err)
			continue
		}
		m.mu.Lock()
		shared, t.roster = roster, rand.Text()
		m.mu.Unlock()
		m.announce()
	}
}

func (m *Member) loadRoster() {
	m.loading.Lock()
	defer m.loading.Unlock()
	var roster fleet.Roster
	if err := statefile.Read(m.Own(rosterFile), rosterVersion, &roster); err != nil {
		m.Log.Warn("cannot read the list of nodes", "error", err)
		return
	}
	m.SetRoster(roster)
}
