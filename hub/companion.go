package hub

func (h *hub) buildCompanion() error { return nil }
