package live

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"tendril/hub/history"
	"tendril/internal/store"
	"tendril/nodeproto/guard"
)

// Hub is the node that the events of the hub's own rules come from.
const Hub = "hub"

// Events passes on each batch of events after an offset, until ctx ends.
func (w World) Events(ctx context.Context, after store.Offset, hear func([]history.Event)) {
	for {
		for batch, err := range w.History.Follow(ctx, after) {
			if len(batch) > 0 {
				hear(batch)
				after = batch[len(batch)-1].Offset
			}
			if err != nil && ctx.Err() == nil {
				w.Log.Warn("cannot read events for rules and alerts", "error", err)
			}
		}
		select {
		case <-time.After(5 * time.Second):
		case <-ctx.Done():
			return
		}
	}
}

// Data decodes an event's data.
func Data(event history.Event) (data map[string]any) {
	_ = json.Unmarshal(event.Data, &data) // an event may have none
	return data
}

// CheckEvent reports a pattern that can match no NODE.NAME.
func CheckEvent(pattern string) error {
	if pattern != "" && !strings.ContainsAny(pattern, ".*") {
		return fmt.Errorf("an event here is NODE.NAME; write %q for any node's, or %q for a rule's", "*."+pattern, Hub+"."+pattern)
	}
	return guard.CheckPatterns(pattern)
}

// AwaitsEvent is the node that a pattern of NODE.NAME waits for, or "" if it names
// none, or one that has described itself.
func (w World) AwaitsEvent(pattern string) string {
	first, _, _ := strings.Cut(pattern, ".")
	if first == "" || first == Hub || strings.ContainsAny(first, "*?[") {
		return ""
	}
	for _, node := range w.Fleet.List() {
		if strings.HasPrefix(pattern, node.Name+".") && Described(node) {
			return ""
		}
	}
	return first
}
