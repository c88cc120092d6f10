package cluster

import (
	"context"
	"errors"
	"time"

	"tendril/hub/cluster/forward"
	"tendril/hub/cluster/jet"
	"tendril/internal/pause"
	"tendril/nodeproto"
)

// route is this hub's way to the leader of one term. Member.mu guards it.
type route struct {
	term     uint64
	hub      string
	end      context.CancelFunc
	watchdog *time.Timer
	unsure   bool
	// way is set once both HTTP and links can pass, and until then blocked says why they cannot.
	way     *forward.Route
	blocked error
}

// follow keeps the route on the latest term, and never goes back to an older one. It needs m.mu.
func (m *Member) follow(conn *jet.Conn, p presence) {
	if r := m.route; r != nil && (p.Term > r.term || p.Name == r.hub && p.Term != r.term) {
		m.dropRoute()
	}
	if p.Term == 0 || p.Term < m.highest {
		return
	}
	if m.highest = p.Term; m.route == nil {
		m.beginRoute(conn, p)
	}
	if m.route.watchdog.Reset(silence); m.route.unsure != p.Unsure {
		m.route.unsure = p.Unsure
		m.wake()
	}
	if len(p.Stored) > 0 {
		go m.settle(p.Stored)
	}
	if p.Roster != m.roster {
		m.roster = p.Roster
		go m.loadRoster()
	}
}

// beginRoute needs m.mu.
func (m *Member) beginRoute(conn *jet.Conn, leader presence) {
	ctx, end := context.WithCancel(context.Background())
	r := &route{term: leader.Term, hub: leader.Name, end: end, blocked: errTakeover}
	r.watchdog = time.AfterFunc(silence, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.route == r {
			m.Log.Warn("the hub that led the cluster has gone silent", "hub", r.hub)
			m.dropRoute()
		}
	})
	m.route = r
	go func() {
		way, err := forward.Find(ctx, m.Key, r.term, leader.Direct)
		for ; err != nil && pause.For(ctx, tick) == nil; way, err = forward.Find(ctx, m.Key, r.term, leader.Direct) {
			m.mu.Lock()
			r.blocked = err
			m.mu.Unlock()
		}
		if err != nil {
			return
		}
		m.Keep(ctx, conn, r.term, func() {
			m.Log.Info("in service", "leader", r.hub, "term", r.term)
			m.mu.Lock()
			defer m.mu.Unlock()
			r.way = way
			m.wake()
		})
	}()
}

// dropRoute needs m.mu.
func (m *Member) dropRoute() {
	if r := m.route; r != nil {
		r.watchdog.Stop()
		r.end()
		m.route = nil
	}
}

// wake needs m.mu.
func (m *Member) wake() {
	close(m.changed)
	m.changed = make(chan struct{})
}

// service returns the way to the leader, or why new work is refused. It needs m.mu.
func (m *Member) service() (*forward.Route, error) {
	switch r, conn := m.route, m.conn.Load(); {
	case r != nil && r.unsure:
		return nil, errNoQuorum
	case r != nil && r.way == nil:
		return nil, r.blocked
	case r != nil && len(m.orders) == 0:
		return r.way, nil
	case r != nil: // a resume must not overtake a halt that was given here
		return nil, errTakeover
	case time.Since(m.served) < takeoverWithin && (conn != nil && conn.IsConnected() || conn == nil && m.trouble == nil):
		return nil, errTakeover
	case m.trouble != nil && !nodeproto.Is(m.trouble, nodeproto.CodeUnavailable):
		return nil, nodeproto.Refuse(nodeproto.CodeUnavailable, "no hub leads the cluster, and this one cannot: see `tendril cluster status`")
	}
	return nil, errNoQuorum
}

// await is [Member.service] that waits out a takeover.
func (m *Member) await(ctx context.Context) (*forward.Route, error) {
	for {
		m.mu.Lock()
		way, err := m.service()
		changed := m.changed
		m.mu.Unlock()
		if !errors.Is(err, errTakeover) {
			return way, err
		}
		select {
		case <-changed:
		case <-time.After(tick):
		case <-ctx.Done():
			return nil, err
		}
	}
}
