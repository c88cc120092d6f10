package hub

import (
	"tendril/hub/api"
	"tendril/hub/web"
	"tendril/hub/web/signin"
)

func (h *hub) buildWeb() error {
	h.Gate = signin.New(signin.Options{Token: h.Token, Store: h.db, Audit: h.Audit})
	h.sweepers = append(h.sweepers, h.Gate.Sweep)
	h.endpoints = append(h.endpoints, func(s *api.Server) { web.Mount(s.ServeMux) })
	return nil
}
