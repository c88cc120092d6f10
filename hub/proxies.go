package hub

import "tendril/hub/proxy"

// browserCommands are those of the phone companion, which the guard's rules may name.
var browserCommands = []string{
	"audio.record", "camera.clip", "camera.live", "canvas.eval", "canvas.hide", "canvas.present", "canvas.snapshot", "location.get",
}

// proxyHost stands in for nodes that cannot guard themselves. It holds only the
// rules, so each kind of node may make its own.
func (h *hub) proxyHost() (*proxy.Host, error) {
	return proxy.New(h.Fleet, h.settings.Guard, browserCommands...)
}

func (h *hub) buildProxies() error {
	_, err := h.proxyHost()
	return err
}
