package live

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tendril/internal/config"
	"tendril/internal/rule"
	"tendril/internal/suggest"
	"tendril/nodeproto"
)

// compiled is how one rule stands against the manifests.
type compiled struct {
	// rule is the last that compiled. It runs on after a mistake turns up, so
	// that it still undoes when its readings are gone.
	rule    *rule.Rule
	mistake error
	awaits  string // a node that the rule names and that has not described itself
}

// mentions may say yes for a node whose name only ends another's, which is harmless.
func (e *Engine) mentions(node string) bool {
	if e.Node != "" {
		return node == e.Node
	}
	prefix := e.prefix(node)
	return slices.ContainsFunc(e.Specs, func(spec nodeproto.ReflexSpec) bool {
		return strings.Contains(spec.When, prefix) || strings.Contains(spec.Clear, prefix)
	})
}

func (e *Engine) prefix(node string) string {
	if e.Node != "" {
		return ""
	}
	return node + "."
}

func (e *Engine) compile() {
	catalog := rule.Catalog{Readings: map[string]rule.Field{}, Zone: e.Zone, Position: e.Position}
	for node, s := range e.sources {
		for name, field := range rule.CatalogOf(s.manifest).Readings {
			if field.Fresh > 0 {
				field.Fresh += Late // a delay on the link is not a sensor's silence
			}
			catalog.Readings[e.prefix(node)+name] = field
		}
	}
	used := map[string]rule.Field{}
	for _, spec := range e.Specs {
		c := e.compiled[spec.ID]
		if c == nil {
			c = &compiled{}
			e.compiled[spec.ID] = c
		}
		c.awaits = ""
		hint := ""
		catalog.Pending = func(reading string) bool {
			node, pending := e.pendingNode(reading)
			if pending {
				c.awaits = node
			} else if e.Node == "" && strings.Count(reading, ".") < 2 {
				hint = "; on the hub a reading is NODE.DEVICE.FIELD"
			}
			return pending
		}
		r, err := rule.Compile(spec, catalog)
		if mistake, ok := errors.AsType[*rule.Error](err); ok {
			mistake.Message += hint
		}
		c.rule, c.mistake = cmp.Or(r, c.rule), err
		if c.rule != nil {
			for _, name := range c.rule.Readings() {
				used[name] = catalog.Readings[name]
			}
		}
	}
	for node, s := range e.sources {
		s.track(e.prefix(node), used)
	}
}

// pendingNode returns the node that an unknown reading may yet turn up on.
func (e *Engine) pendingNode(reading string) (node string, pending bool) {
	for name := range e.sources {
		if strings.HasPrefix(reading, e.prefix(name)) {
			return "", false
		}
	}
	if e.Node != "" {
		return e.Node, true
	}
	parts := strings.Split(reading, ".")
	return strings.Join(parts[:len(parts)-2], "."), len(parts) > 2
}

func (e *Engine) load() {
	var rules []*rule.Rule
	for _, spec := range e.Specs {
		if r := e.compiled[spec.ID].rule; r != nil {
			rules = append(rules, r)
		}
	}
	e.step(func(now rule.Moment) []rule.Effect { return e.engine.Load(now, rules) })
}

// Mistake is what is wrong with a rule, by the manifests as they are now.
func (e *Engine) Mistake(id string) error { return e.compiled[id].mistake }

// Awaits names a node that a rule needs and that has not described itself, if any.
func (e *Engine) Awaits(id string) string { return e.compiled[id].awaits }

// Lag reports a node whose samples a rule is ignoring, because they come late.
func (e *Engine) Lag(id string) string {
	for node, s := range e.sources {
		theirs := func(reading string) bool { return strings.HasPrefix(reading, e.prefix(node)) }
		if r := e.compiled[id].rule; r != nil && s.online() && s.lag > Late && slices.ContainsFunc(r.Readings(), theirs) {
			return fmt.Sprintf("the readings of %s arrive %s; if that lasts, compare its clock with the hub's", node, HowLate(s.lag))
		}
	}
	return ""
}

// Pending words the wait for a node, which may also be a typo.
func (w World) Pending(node string) string {
	var names []string
	for _, known := range w.Fleet.List() {
		names = append(names, known.Name)
	}
	if slices.Contains(names, node) {
		return fmt.Sprintf("the node %s has not connected yet", node)
	} else if name, likely := suggest.Nearest(node, names); likely {
		return fmt.Sprintf("no node %s has joined yet; did you mean %q?", node, name)
	}
	return fmt.Sprintf("no node %s has joined yet", node)
}

// Place points a [rule.Error] at its key in a config entry.
func Place(entry config.Section, err error) error {
	if mistake, ok := errors.AsType[*rule.Error](err); ok {
		return entry.Key(mistake.Key).Errorf("%s", mistake.Detail())
	}
	return entry.Wrap(err)
}
