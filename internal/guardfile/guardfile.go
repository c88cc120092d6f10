// Package guardfile checks a guard's rules as a person wrote them: for an edge, a board or the hub.
package guardfile

import (
	"slices"
	"strings"

	"tendril/internal/config"
	"tendril/internal/suggest"
	"tendril/nodeproto"
	"tendril/nodeproto/guard"
)

// Check is [guard.CheckRule] for the rule that entry holds.
func Check(entry config.Section, rule nodeproto.Rule) error {
	if argv := entry.Key("argv"); !argv.IsList() && strings.Contains(strings.Join(rule.Argv, ""), " ") {
		return argv.Errorf("write each word as an item of a list, as in [/bin/ls, -l]")
	}
	return entry.Wrap(guard.CheckRule(rule))
}

// MustMatch refuses a pattern under key that matches none of names: a misspelt "deny" would deny nothing.
func MustMatch(entry config.Section, key, pattern string, names []string) error {
	if pattern == "" || slices.ContainsFunc(names, func(name string) bool { return guard.Names(pattern, name) }) {
		return nil
	}
	return entry.Key(key).Errorf("no %s matches %q%s", key, pattern, suggest.Hint(pattern, names))
}
