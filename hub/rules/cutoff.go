package rules

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"tendril/hub/history"
	"tendril/hub/rules/live"
	"tendril/internal/rule"
	"tendril/nodeproto"
)

// newsWithin is how long a node that connects has to report a cut-off, before a
// level that it may have ended is set again.
const newsWithin = 2 * time.Second

// crossing lasts from a rule's firing to its clearing, also while its readings
// are unavailable. Runner.mu guards it.
type crossing struct {
	Since time.Time `json:"since"`
	// Cut are the outputs that their nodes have cut off at maxOn since then.
	Cut []outputKey `json:"cut,omitempty"`
}

// cross follows a rule's crossing through one of its effects. It needs r.mu.
func (r *Runner) cross(id string, kind rule.Kind) {
	switch kind {
	case rule.Fired:
		r.crossings[id] = crossing{Since: time.Now().UTC()}
	case rule.Reasserted:
		if _, known := r.crossings[id]; !known {
			r.crossings[id] = crossing{}
		}
	case rule.Cleared, rule.Removed, rule.Stopped:
		delete(r.crossings, id)
	}
}

// latch takes a DEVICE.maxOn event, however late, and keeps the rules that hold
// that output from setting it again until they clear. It needs r.mu.
func (r *Runner) latch(event history.Event) {
	device, isCutOff := strings.CutSuffix(event.Name, ".maxOn")
	if !isCutOff {
		return
	}
	key := outputKey{event.Node, device}
	sets := func(step nodeproto.Step) bool { return step.IsLevel() && r.keyOf(step) == key }
	for id, c := range r.crossings {
		e := r.byID[id]
		earlier := !event.Estimated && event.Time.Before(c.Since.Add(-live.Late))
		if earlier || slices.Contains(c.Cut, key) || !slices.ContainsFunc(e.Do, sets) {
			continue
		}
		c.Cut = append(slices.Clip(c.Cut), key)
		r.crossings[id] = c
		o := r.outputs[key]
		setSince := false
		r.withdraw(func(w *wish) bool {
			theirs := w.held && w.rule == id && w.output == o
			setSince = setSince || theirs && (event.Estimated || w.sent.After(event.Time))
			return theirs
		})
		// The news came too late to keep the level from being set again.
		if i := slices.IndexFunc(e.Undo, sets); setSince && i >= 0 {
			undo := r.prepare(e.Undo[i], nil)
			r.wish(id, undo, false)
			r.grant(undo.wish)
		}
		r.touch()
	}
}

// awaitNews holds back a level that is set again on a node that has just connected.
func (r *Runner) awaitNews(name string) {
	if node, _ := r.Fleet.Get(name); node.Online {
		select {
		case <-time.After(min(time.Until(node.Since.Add(newsWithin)), newsWithin)):
		case <-r.life.Done():
		}
	}
}

func (c crossing) problem() string {
	if len(c.Cut) == 0 {
		return ""
	}
	return fmt.Sprintf("%s cut %s off at its maxOn, and it stays off until the rule clears", c.Cut[0].Node, c.Cut[0].Device)
}
