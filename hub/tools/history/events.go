package history

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tendril/hub/history"
)

const (
	// countedNames is how many names are counted apart, and shownNames how many are shown.
	countedNames = 1024
	shownNames   = 10
	shownEvents  = 5
	shownData    = 160 // characters
)

// events counts the events by name, and shows the last few.
func (r *report) events(ctx context.Context, pattern string) error {
	pages, err := r.past.Events(ctx, history.Filter{Node: r.node.Name, Name: pattern, Span: r.span})
	if err != nil {
		return err
	}
	counts, total := map[string]int{}, 0
	var last []history.Event
	for events, err := range pages {
		if err != nil {
			return err
		}
		for _, event := range events {
			if counts[event.Name] > 0 || len(counts) < countedNames {
				counts[event.Name]++
			}
		}
		total += len(events)
		last = append(last, events[max(len(events)-shownEvents, 0):]...)
		last = last[max(len(last)-shownEvents, 0):]
	}
	if total == 0 && pattern != "" && pattern != "*" {
		r.line("No events are named %.80q; ask for * to see the names.", pattern)
		return nil
	}
	r.line("Events: %d%s", total, tally(counts, total))
	for _, event := range slices.Backward(last) {
		// Compact JSON is one line, so a device's words cannot pass for a line of the hub's.
		var data bytes.Buffer
		_ = json.Compact(&data, event.Data) // it came as JSON
		text := fmt.Sprintf("%.*s", shownData, &data)
		if len(text) < data.Len() {
			text += "..."
		}
		r.line("  %s %s %s %s", r.when(event.Time), event.Node, event.Name, text)
	}
	return nil
}

func tally(counts map[string]int, total int) string {
	if total == 0 {
		return ""
	}
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
	var parts []string
	for _, name := range names[:min(len(names), shownNames)] {
		parts, total = append(parts, fmt.Sprintf("%s %d", name, counts[name])), total-counts[name]
	}
	if total > 0 {
		parts = append(parts, fmt.Sprintf("others %d", total))
	}
	return " (" + strings.Join(parts, ", ") + "). The latest first:"
}
