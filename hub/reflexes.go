package hub

import (
	"tendril/hub/api"
	"tendril/hub/reflexes"
	historytool "tendril/hub/tools/history"
	reflexestool "tendril/hub/tools/reflexes"
)

// buildReflexes adds what needs both the history and the fleet.
func (h *hub) buildReflexes() error {
	service := &reflexes.Service{Calls: h.Calls, History: h.history}
	h.tools = append(h.tools, historytool.Tool(h.history, h.Fleet), reflexestool.Tool(service))
	h.endpoints = append(h.endpoints, func(s *api.Server) { s.ServeReflexes(service) })
	return nil
}
