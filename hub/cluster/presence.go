package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"tendril/hub/api"
	"tendril/hub/cluster/jet"
	"tendril/hub/cluster/lease"
	"tendril/hub/cluster/relay"
	"tendril/internal/version"
	"tendril/nodeproto"
)

const (
	// wire is the version of all that hubs say to each other.
	wire = 1
	// forgetAfter is how long a silent hub stays listed, and its addresses are given to nodes.
	forgetAfter = 24 * time.Hour
)

// presence is what each hub tells all, itself included, at every tick.
type presence struct {
	Wire int    `json:"wire"`
	Run  string `json:"run"`
	api.ClusterHub
	Direct  []string          `json:"direct"`
	Config  map[string]string `json:"config"`
	Orders  []relay.Order     `json:"orders,omitempty"`
	Trouble string            `json:"trouble,omitempty"`

	// The rest is the leader's. It is unsure while it cannot renew its lease.
	Term   uint64 `json:"term,omitempty"`
	Unsure bool   `json:"unsure,omitempty"`
	// Stored are the ids of the orders that it has made its own.
	Stored []string `json:"stored,omitempty"`
	// Roster changes with the file of that name.
	Roster string `json:"roster,omitempty"`
}

type peer struct {
	presence
	heard time.Time
}

func (p peer) silent() bool { return time.Since(p.heard) > silence }

func (m *Member) isSilent(hub string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.peers[hub].silent()
}

// presence needs m.mu.
func (m *Member) presence() presence {
	p := presence{
		Wire: wire, Run: m.run, Direct: m.Direct(), Config: m.config, Orders: m.orders,
		ClusterHub: api.ClusterHub{Name: m.Hub, State: api.HubRelaying, Version: version.Number, Nodes: m.Connected(), Addresses: m.Addresses(), Started: m.started},
	}
	if m.trouble != nil {
		p.Trouble = m.trouble.Error()
	}
	if t := m.term; t != nil && t.Over().Err() == nil {
		p.State, p.Term, p.Unsure, p.Roster = api.HubLeading, t.Number, !t.lease.Sure(), t.roster
		for _, order := range m.heardOrders() {
			if t.stored[order.ID] {
				p.Stored = append(p.Stored, order.ID)
			}
		}
	}
	if _, err := m.service(); err != nil {
		p.State = api.HubWaiting
	}
	if m.isDrained() {
		p.State = api.HubDrained
	} else if m.draining.Err() != nil {
		p.State = api.HubDraining
	}
	return p
}

func (m *Member) announce() {
	m.announcing.Lock()
	defer m.announcing.Unlock()
	if conn := m.conn.Load(); conn != nil {
		m.mu.Lock()
		text, _ := json.Marshal(m.presence()) // only plain values
		m.mu.Unlock()
		_ = conn.Publish(conn.Subject("hubs"), text) // the next tick tries again
	}
}

func (m *Member) listen(conn *jet.Conn) error {
	_, err := conn.Subscribe(conn.Subject("hubs"), func(message *nats.Msg) {
		var p presence
		if json.Unmarshal(message.Data, &p) == nil {
			m.hear(conn, p)
		}
	})
	_, failure := conn.Subscribe(conn.Subject("drain"), func(message *nats.Msg) {
		if string(message.Data) == m.Hub {
			m.drain()
			_ = message.Respond(nil) // or else the asker gives up
		}
	})
	return errors.Join(err, failure)
}

func (m *Member) hear(conn *jet.Conn, p presence) {
	switch {
	case p.Name == m.Hub && p.Run != m.run && p.Started.Before(m.started):
		m.fail(fmt.Errorf("another hub of this cluster is called %s: give each its own cluster.hub", m.Hub))
		return
	case p.Name == m.Hub && p.Run != m.run:
		return
	case p.Wire > wire && p.Term > 0:
		m.fail(fmt.Errorf("the hub %s leads with a newer Tendril, %s: update this one", p.Name, p.Version))
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	before, known := m.peers[p.Name]
	maps.DeleteFunc(m.peers, func(_ string, p peer) bool { return time.Since(p.heard) > forgetAfter })
	m.peers[p.Name] = peer{p, time.Now()}
	if !known || before.Run != p.Run {
		go m.announce() // so that a newcomer need not wait for a tick
	}
	m.follow(conn, p)
	if t := m.term; t != nil && p.Term > t.Number {
		t.lease.End(lease.ErrTaken)
	} else if t != nil {
		t.adopt(p)
		if !slices.Equal(before.Addresses, p.Addresses) {
			go t.Fleet.Restate()
		}
	}
	m.standOrders()
}

var (
	errTakeover = nodeproto.Refuse(nodeproto.CodeUnavailable, "another hub is taking over the cluster; try again in a moment")
	errNoQuorum = nodeproto.Refuse(nodeproto.CodeUnavailable,
		"this hub has no quorum: most of the cluster's NATS servers are down or out of its reach, so it takes no new work. `tendril halt` still works here")
)
