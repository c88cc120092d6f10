package hub

func (h *hub) buildProxies() error { return nil }
