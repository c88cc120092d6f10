package hub

import (
	"context"
	"fmt"
	"net"
	"runtime/debug"

	"tendril/hub/access"
	"tendril/hub/api"
	"tendril/hub/calls"
	"tendril/hub/client"
	"tendril/hub/cluster"
	"tendril/hub/cluster/forward"
	"tendril/hub/doctor"
	"tendril/hub/fleet"
	"tendril/hub/settings"
)

// lead builds the whole hub on the cluster's store and volume, and runs it for one term.
func (m *member) lead(term *cluster.Term) error {
	defer func() { go debug.FreeOSMemory() }()
	h := &hub{home: m.Dir, log: m.own.log, book: m.own.book, settings: m.latest.Load(), member: m, term: term}
	defer m.leading.Store(nil)
	defer h.close()
	h.inForce = h.settings
	h.refusal.Store(m.own.refusal.Load())
	if err := m.Lend(settings.File, client.URLFile); err != nil {
		return err
	} else if err := h.build(); err != nil {
		return err
	}
	m.leading.Store(h)
	if err := h.serveTerm(); err != nil {
		return err
	}
	for {
		select {
		case <-term.Over().Done():
			return nil
		case <-term.Draining().Done():
			h.outlastTurns(term.Over())
			return nil
		case <-m.saved:
			if h.refusal.Store(m.own.refusal.Load()); m.latest.Load() != h.inForce {
				h.refuse(h.reload(m.latest.Load()))
			}
		}
	}
}

// serveTerm is [hub.serve] with the members' ports in place of its own.
func (h *hub) serveTerm() error {
	h.Addresses, h.Fleet.Addresses = h.member.AllAddresses, h.member.AllAddresses
	forwarded, shut, err := h.term.Open(cluster.Parts{
		Fleet: h.Fleet, Audit: h.Audit, Halt: func(node string) (fleet.HaltReport, error) { return h.Chat.Halt(access.Operator, node) },
	})
	if err != nil {
		return err
	}
	h.onClose(shut)
	server := h.newServer(forward.Restore(h.newAPI()))
	if err := h.start(); err != nil {
		return err
	}
	go func() { _ = server.Serve(forwarded) }() // it ends only by being closed
	h.term.Announce()
	return nil
}

// buildCluster keeps a hub whose term is over from acting. The store fences itself.
func (h *hub) buildCluster() error {
	if h.term == nil {
		h.endpoints = append(h.endpoints, func(s *api.Server) { s.ServeCluster(nil) })
		return nil
	}
	h.endpoints = append(h.endpoints, func(s *api.Server) { s.ServeCluster(h.member) })
	h.Calls.Restraints = append(h.Calls.Restraints, func(calls.Deed) (calls.Verdict, error) { return calls.Verdict{}, h.term.Held() })
	h.checks = append(h.checks, func(ctx context.Context) (found []doctor.Finding) {
		status := h.member.Status(ctx)
		for i, problem := range append(status.Problems, status.Warnings...) {
			found = append(found, doctor.Finding{Subject: "cluster", Severity: doctor.Warning, Problem: problem})
			if i < len(status.Problems) {
				found[i].Severity = doctor.Critical
			}
		}
		return found
	})
	return h.Chat.Sessions.Fence(h.member.Own("terms"), h.term.Number, h.term.Held)
}

// standIn answers a part that asks for a port which the member serves.
func (m *member) standIn(key string) (net.Listener, error) {
	if key != "web.https" {
		return nil, fmt.Errorf("%s cannot be served in a cluster", key)
	}
	return servedElsewhere{m.secure}, nil
}

type servedElsewhere struct{ address net.Addr }

func (servedElsewhere) Accept() (net.Conn, error) { return nil, net.ErrClosed }
func (servedElsewhere) Close() error              { return nil }
func (s servedElsewhere) Addr() net.Addr          { return s.address }
