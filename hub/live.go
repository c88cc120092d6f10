package hub

import (
	"tendril/hub/api"
	"tendril/hub/live"
)

func (h *hub) buildLive() error {
	relay, err := live.New(h.settings.Live, h.Calls)
	if err != nil {
		return err
	}
	h.endpoints = append(h.endpoints, func(s *api.Server) { s.ServeLive(relay) })
	return nil
}
