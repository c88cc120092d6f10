package hub

import "tendril/hub/history"

func (h *hub) buildHistory() error {
	h.history = history.Open(h.db)
	return nil
}
