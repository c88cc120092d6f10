package openclaw

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"tendril/nodeproto"
)

// listNotifications must be on offer before a node's notifications are kept.
const listNotifications = "notifications.list"

// hostDevice holds the figures that a node sends every minute.
var hostDevice = nodeproto.Device{
	ID: "host", Driver: "openclaw", About: "the machine itself", StaleAfter: nodeproto.Duration(3 * time.Minute),
	Fields: []nodeproto.Field{
		{Name: "load", Type: nodeproto.Number},
		{Name: "memory", Type: nodeproto.Number, Unit: "%"},
		{Name: "disk", Type: nodeproto.Number, Unit: "%"},
	},
}

type hostStats struct {
	LoadAverage                        []float64
	MemoryTotalBytes, MemoryFreeBytes  float64
	DiskTotalBytes, DiskAvailableBytes float64
}

func (h hostStats) readings() map[string]any {
	values := map[string]any{"host.load": nil, "host.memory": used(h.MemoryFreeBytes, h.MemoryTotalBytes), "host.disk": used(h.DiskAvailableBytes, h.DiskTotalBytes)}
	if len(h.LoadAverage) > 0 {
		values["host.load"] = h.LoadAverage[0]
	}
	return values
}

// used is a percentage to one decimal, or nil if the node gave no figures that make sense.
func used(free, total float64) any {
	if total <= 0 || free < 0 || free > total {
		return nil
	}
	return float64(int(1000*(1-free/total)+0.5)) / 10
}

// queueEvent keeps the disk out of the way of results and halts.
func (s *session) queueEvent(req request) error {
	if len(req.Params) > 2*nodeproto.MaxEventData {
		return s.respond(req.ID, nil, invalid(nil, "the event is over the limit of %d bytes", nodeproto.MaxEventData))
	}
	select {
	case s.events <- req:
		return nil
	default:
		return s.respond(req.ID, nil, errors.New("the node sends events faster than the hub can store them"))
	}
}

func (s *session) storeEvents() {
	if len(s.withheld) > 0 {
		s.log.Warn("the node declares commands that were not approved; to allow them, revoke it and approve it again", "commands", s.withheld)
		if err := s.node.Emit("commands.withheld", object{"commands": s.withheld}); err != nil {
			s.log.Warn("cannot store an event", "error", err)
		}
	}
	for {
		select {
		case req := <-s.events:
			handled, err := s.store(req.Params)
			_ = s.respond(req.ID, object{"ok": true, "handled": handled}, err) // a failure closes the socket
		case <-s.node.Context().Done():
			return
		}
	}
}

// store keeps the events that are of use. Among the rest are voice.transcript and
// agent.request, with which a node would speak to an agent as if it were an owner.
func (s *session) store(params json.RawMessage) (handled bool, err error) {
	var event struct {
		content
		Event string
	}
	decode := func(data []byte, target any) error {
		if err := json.Unmarshal(data, target); err != nil {
			return invalid(nil, "malformed event: %.200v", err)
		}
		return nil
	}
	if err := decode(params, &event); err != nil {
		return false, err
	}
	switch name := event.Event; {
	case name == "node.host.stats":
		var stats hostStats
		if err := decode(event.data(), &stats); err != nil {
			return false, err
		}
		return true, s.node.Report(stats.readings())
	case name == "exec.denied", name == "notifications.changed" && slices.Contains(s.offered, listNotifications):
		data := object{}
		if err := decode(event.data(), &data); err != nil {
			return false, err
		}
		extract(data)
		return true, s.node.Emit(name, data)
	default:
		return name == "node.presence.alive", nil
	}
}
