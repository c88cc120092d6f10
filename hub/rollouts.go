package hub

import (
	"path/filepath"

	"tendril/hub/api"
	"tendril/hub/channels"
	"tendril/hub/configs"
	"tendril/hub/rollouts"
	"tendril/hub/rollouts/releases"
)

// buildRollouts adds published releases, pushed configs, and the service that carries them to nodes.
func (h *hub) buildRollouts() error {
	service, err := rollouts.Open(h.db, h.Calls, h.log)
	if err != nil {
		return err
	}
	service.Tell = func(id, text string) {
		for _, owner := range h.Outgoing.Owners() {
			if err := h.Outgoing.Post(owner, channels.Letter{ID: id + "-" + owner, Text: text, Literal: true}); err != nil {
				h.log.Warn("cannot tell an owner of a rollout", "owner", owner, "error", err)
			}
		}
	}
	shelf := releases.New(filepath.Join(h.home, "releases"), h.db, h.Blobs, h.Audit, service)
	pushes := configs.New(h.Calls.Fleet, service)
	h.checks = append(h.checks, service.Check, pushes.Check)
	h.sweepers = append(h.sweepers, service.Sweep)
	h.endpoints = append(h.endpoints, func(s *api.Server) {
		s.ServeRollouts(service)
		s.ServeReleases(shelf)
		s.ServeConfigs(pushes)
	})
	h.starters = append(h.starters, func() error {
		h.background(service.Run)
		return nil
	})
	return nil
}
