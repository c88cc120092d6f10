package hub

func (h *hub) buildRules() error { return nil }
