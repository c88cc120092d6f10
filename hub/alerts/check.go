package alerts

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"tendril/hub/fleet"
	"tendril/hub/rules/live"
	"tendril/nodeproto/guard"
)

// prepare chooses the entry's trigger, and holds it against the stored manifests.
func (w *watch) prepare() (err error) {
	switch {
	case w.On != "":
		w.trigger, err = newOnEvent(w)
	case w.Offline:
		w.trigger = &onOffline{w: w}
	default:
		w.trigger, err = newOnReadings(w)
	}
	return errors.Join(err, w.checkCamera())
}

// covered lists the alert's nodes that have described themselves.
func (w *watch) covered() []fleet.Node {
	return slices.DeleteFunc(w.Fleet.List(w.Labels...), func(node fleet.Node) bool { return !live.Described(node) || !w.covers(node) })
}

// fits tries check on each of the alert's nodes. One that the alert calls by name
// must pass. Of those that a label or a pattern picks, one is enough.
func (w *watch) fits(check func(node string) error) error {
	var first error
	passed := false
	for _, node := range w.covered() {
		err := check(node.Name)
		if err != nil && slices.Contains(w.Nodes, node.Name) {
			return err
		}
		first, passed = cmp.Or(first, err), passed || err == nil
	}
	if passed {
		return nil
	}
	return first
}

func (w *watch) checkCamera() error {
	check := func(name string) error {
		if node, _ := w.Fleet.Get(name); live.Described(node) {
			if _, _, err := guard.ClearStep(node.Manifest, w.camera.step()); err != nil {
				return w.place.Key("snapshot").Errorf("on %s: %w", name, err)
			}
		}
		return nil
	}
	switch {
	case w.camera == nil:
		return nil
	case w.camera.Node != "":
		return check(w.camera.Node)
	case w.scoped():
		return w.fits(check)
	}
	return nil
}

// awaited says what the alert's nodes have yet to do, if anything.
func (w *watch) awaited() string {
	names := w.named()
	if node := w.AwaitsEvent(w.On); node != "" && !w.scoped() {
		names = append(names, node)
	}
	if w.camera != nil && w.camera.Node != "" {
		names = append(names, w.camera.Node)
	}
	for _, name := range names {
		if node, _ := w.Fleet.Get(name); !live.Described(node) && name != live.Hub {
			return w.Pending(name)
		}
	}
	if w.scoped() && len(w.named()) == 0 && len(w.covered()) == 0 {
		return "no node matches " + strings.Join(slices.Concat(w.Nodes, w.Labels), ", ") + " yet"
	}
	return ""
}

func (w *watch) status() live.Status {
	status := live.Status{ID: w.ID, Kind: "alert", Status: "idle"}
	awaited := w.awaited()
	if err := w.checkCamera(); err != nil {
		status.Problem = err.Error()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case len(w.Open) > 0:
		status.Status = "active"
	case w.Gathering != nil:
		status.Status = "waiting"
	case awaited != "":
		status.Status = "pending"
	}
	status.Problem = cmp.Or(w.trigger.problem(), status.Problem, awaited)
	return status
}
