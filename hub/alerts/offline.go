package alerts

import (
	"time"

	"tendril/hub/rules/live"
)

// reconnectWithin is the least grace that nodes get after the hub starts.
const reconnectWithin = 30 * time.Second

// onOffline raises an alert for a node that stays away.
type onOffline struct {
	w    *watch
	away map[string]absence // the nodes that are still in their grace
}

type absence struct{ since, due time.Time }

func (t *onOffline) start() error {
	t.away = map[string]absence{}
	for _, node := range t.w.Fleet.List(t.w.Labels...) {
		t.look(node.Name, max(time.Duration(t.w.For), reconnectWithin))
	}
	for _, name := range t.w.subjects() {
		t.nodeChanged(name) // it may have been revoked, or left out of the config
	}
	return nil
}

func (t *onOffline) nodeChanged(name string) { t.look(name, time.Duration(t.w.For)) }

func (t *onOffline) look(name string, grace time.Duration) {
	node, _ := t.w.Fleet.Get(name)
	// A node that has joined and never run is being set up, and is not missing.
	if node.Online || !live.Described(node) || !t.w.covers(node) {
		delete(t.away, name)
		t.w.clear(facts{node: name, time: time.Now()})
	} else if _, noted := t.away[name]; !noted && t.w.troubling(name) == nil {
		t.away[name] = absence{time.Now(), time.Now().Add(grace)}
		t.w.nudge()
	}
}

func (t *onOffline) poll() (next time.Time) {
	now := time.Now()
	for name, a := range t.away {
		if !a.due.After(now) {
			delete(t.away, name)
			t.w.raise(facts{node: name, time: a.since})
		} else if next.IsZero() || a.due.Before(next) {
			next = a.due
		}
	}
	return next
}

func (t *onOffline) crowd() (several, imminent bool) {
	for _, a := range t.away {
		if time.Until(a.due) < mostHold {
			return true, true
		}
	}
	return len(t.w.Gathering.Subjects) > 1, false
}

func (*onOffline) problem() string { return "" }
func (*onOffline) stop()           {}
