package hub

import (
	"slices"

	"tendril/hub/api"
	"tendril/hub/reflexes"
	historytool "tendril/hub/tools/history"
	reflexestool "tendril/hub/tools/reflexes"
)

// buildReflexes adds what needs both the history and the fleet.
func (h *hub) buildReflexes() error {
	service := &reflexes.Service{Calls: h.Calls, History: h.history}
	// Small models favour the tool that they read last, which should be node_call.
	h.tools = slices.Insert(h.tools, 0, reflexestool.Tool(service), historytool.Tool(h.history, h.Fleet))
	h.endpoints = append(h.endpoints, func(s *api.Server) { s.ServeReflexes(service) })
	return nil
}
