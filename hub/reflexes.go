package hub

func (h *hub) buildReflexes() error { return nil }
