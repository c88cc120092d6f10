package hub

func (h *hub) buildLive() error { return nil }
