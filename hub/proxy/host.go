package proxy

import (
	"errors"
	"reflect"
	"slices"

	"tendril/hub/fleet"
	"tendril/internal/config"
	"tendril/internal/guardfile"
	"tendril/internal/suggest"
	"tendril/nodeproto"
	"tendril/nodeproto/guard"
)

// Host holds the hub's rules for the nodes that it stands in for. It never changes.
type Host struct {
	fleet *fleet.Fleet
	rules []rule
}

// rule is a device's rule, for the nodes whose names match a pattern.
type rule struct {
	Node string
	nodeproto.Rule
}

// New reads the guard section of the hub's config. A rule must name a standard
// command or one of known: a misspelt "deny" would deny nothing.
func New(nodes *fleet.Fleet, section config.Section, known ...string) (*Host, error) {
	var options struct {
		Rules []config.Section `json:"rules"`
		// Commands are further names that rules may use, such as a plugin's.
		Commands []string `json:"commands"`
	}
	if err := section.Decode(&options); err != nil {
		return nil, err
	}
	known = slices.Concat(known, options.Commands)
	for _, spec := range nodeproto.Standard() {
		known = append(known, spec.Name)
	}
	h := &Host{fleet: nodes}
	var problems []error
	for _, entry := range options.Rules {
		r, err := parseRule(entry, known)
		h.rules, problems = append(h.rules, r), append(problems, err)
	}
	return h, errors.Join(problems...)
}

func parseRule(entry config.Section, known []string) (r rule, err error) {
	var scope struct {
		Node string `json:"node"`
	}
	if err := entry.Decode(&scope, &r.Rule); err != nil {
		return r, err
	}
	r.Node = scope.Node
	switch err := errors.Join(entry.Wrap(guard.CheckPatterns(r.Node)), guardfile.Check(entry, r.Rule)); {
	case err != nil:
		return r, err
	case !slices.ContainsFunc(known, func(name string) bool { return guard.Names(r.Command, name) }):
		return r, entry.Key("command").Errorf("no command matches %q%s (list a plugin's commands under guard.commands)", r.Command, suggest.Hint(r.Command, known))
	case r.Command == nodeproto.SystemRun.Name && r.Tier != nodeproto.Deny && !r.Unconfined:
		return r, entry.Errorf("the hub cannot confine a program on another machine, so this rule needs `unconfined: true`")
	}
	return r, nil
}

// Allows reports whether a rule for node spells out command, other than to deny it.
// Commands that could get round the guard are offered only then.
func (h *Host) Allows(node, command string) bool {
	return slices.ContainsFunc(h.rules, func(r rule) bool {
		return r.Command == command && r.Tier != nodeproto.Deny && guard.Names(r.Node, node)
	})
}

// CheckRename refuses a new name under which a node would be rid of a rule that restrains it.
func (h *Host) CheckRename(from, to string) error {
	for i, r := range h.rules {
		if r.Tier != nodeproto.Low && guard.Names(r.Node, from) && !slices.ContainsFunc(h.rules, func(other rule) bool {
			return guard.Names(other.Node, to) && reflect.DeepEqual(other.Rule, r.Rule)
		}) {
			return nodeproto.Refuse(nodeproto.CodeConflict,
				"guard.rules[%d] of the hub's config, about %s, holds for %s and would not for %.80s: first add the same rule for the new name", i, r.Command, from, to)
		}
	}
	return nil
}

// guarded returns manifest with the hub's rules for node in place of its own.
func (h *Host) guarded(node string, manifest nodeproto.Manifest) (*nodeproto.Manifest, error) {
	if err := manifest.Validate(); err != nil {
		return nil, err
	}
	manifest.Rules = nil
	for _, r := range h.rules {
		if guard.Names(r.Node, node) {
			manifest.Rules = append(manifest.Rules, r.Rule)
		}
	}
	manifest.Commands = slices.DeleteFunc(slices.Clone(manifest.Commands), func(o nodeproto.Offer) bool {
		return o.Name == nodeproto.SystemRun.Name && !h.Allows(node, o.Name)
	})
	return &manifest, nil
}
