package hub

import (
	"tendril/hub/api"
	"tendril/hub/companion"
)

func (h *hub) buildCompanion() error {
	host, err := h.proxyHost()
	if err != nil {
		return err
	}
	phones := companion.New(h.Fleet, host, h.Gate.PublicURL)
	h.onClose(phones.Close)
	h.endpoints = append(h.endpoints, func(s *api.Server) { phones.Mount(s.ServeMux) })
	return nil
}
