package hub

import (
	"tendril/hub/api"
	"tendril/hub/openclaw"
	"tendril/hub/proxy"
)

// proxyHost stands in for nodes that cannot guard themselves. It holds only the
// rules, so each kind of node may make its own.
func (h *hub) proxyHost() (*proxy.Host, error) {
	return proxy.New(h.Fleet, h.settings.Guard, openclaw.Commands()...)
}

func (h *hub) buildProxies() error {
	host, err := h.proxyHost()
	if err != nil {
		return err
	}
	stock := openclaw.New(h.Fleet, host)
	h.onClose(stock.Close)
	h.endpoints = append(h.endpoints, func(s *api.Server) { s.Upgrade = stock })
	return nil
}
