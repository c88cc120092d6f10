package hub

import (
	"sync"

	"tendril/hub/fleet"
)

// followNodes shows see each node now and whenever it changes, one call at a time.
// A node that was revoked has no manifest.
func (h *hub) followNodes(see func(fleet.Node)) {
	for _, node := range h.Fleet.List() {
		see(node)
	}
	var inTurn sync.Mutex
	h.Fleet.Watch(func(name string) {
		inTurn.Lock()
		defer inTurn.Unlock()
		node, _ := h.Fleet.Get(name)
		node.Name = name
		see(node)
	})
}

// sizeHistory gives a node room for the readings that it has adopted.
func (h *hub) sizeHistory() error {
	h.followNodes(func(node fleet.Node) {
		if node.Manifest != nil {
			h.history.Expect(node)
		}
	})
	return nil
}
