package guard

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"tendril/nodeproto"
)

// Match returns the first rule that covers action, or one with the command's own
// tier. An earlier rule for the command that it is like, or for the device of which
// its own is a part, can only make it stricter.
//
// Nobody chose to offer an adopted device, so a change to one is high, and only a
// rule with a device or a kind can lower that.
func Match(rules []nodeproto.Rule, action nodeproto.Action) nodeproto.Rule {
	adopted := action.Via != "" && action.Changes
	first := func(command, device string) int {
		return slices.IndexFunc(rules, func(rule nodeproto.Rule) bool {
			if adopted && rule.Device == "" && rule.Kind == "" && !rule.Tier.Covers(nodeproto.High) {
				return false
			}
			return Names(rule.Command, command) && Names(rule.Device, device) && Names(rule.Kind, action.Kind) && matchesArgv(rule, action.Args)
		})
	}
	own := first(action.Name, action.Device)
	var related []int
	if action.Like != "" {
		related = append(related, first(action.Like, action.Device))
	}
	if action.Whole != "" {
		related = append(related, first(action.Name, action.Whole))
	}
	rule := nodeproto.Rule{Tier: action.Tier}
	if own >= 0 {
		rule = rules[own]
	} else if adopted {
		rule.Tier = nodeproto.High
	}
	for _, i := range related {
		if i >= 0 && (own < 0 || i < own) && rules[i].Tier.Covers(rule.Tier) {
			rule.Tier = rules[i].Tier
		}
	}
	return rule
}

// ClearStep resolves a reflex's step against a node's manifest, and reports one
// that a reflex may not run there.
func ClearStep(manifest *nodeproto.Manifest, step nodeproto.Step) (nodeproto.Action, nodeproto.Rule, error) {
	action, err := manifest.Resolve(step.Command, step.Args)
	if err != nil {
		return action, nodeproto.Rule{}, err
	}
	rule := Match(manifest.Rules, action)
	if action.Lasting || action.Piped {
		return action, rule, nodeproto.Refuse(nodeproto.CodeDenied, "a reflex may not run %s", action.Name)
	}
	_, err = Decide(action.Name, rule.Tier, nodeproto.Reflex)
	return action, rule, err
}

// Names reports whether a rule's pattern covers name. An empty pattern covers
// everything; any other needs a name to cover.
func Names(pattern, name string) bool {
	matched, _ := path.Match(pattern, name)
	return pattern == "" || matched && name != ""
}

func matchesArgv(rule nodeproto.Rule, args nodeproto.Args) bool {
	if len(rule.Argv) == 0 {
		return true
	}
	argv, _ := args["command"].([]any)
	for i, want := range rule.Argv {
		if want == "..." {
			return true
		}
		if i == len(argv) {
			return false
		}
		got, _ := argv[i].(string)
		// A program has many paths. Allowing one allows only that spelling,
		// but denying one denies them all.
		if i == 0 && rule.Tier == nodeproto.Deny {
			want, got = filepath.Base(want), filepath.Base(got)
		}
		if want != "*" && want != got {
			return false
		}
	}
	return len(argv) == len(rule.Argv)
}

// CheckPatterns reports the first pattern that [Names] could never match.
func CheckPatterns(patterns ...string) error {
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%.80q is not a valid pattern", pattern)
		}
	}
	return nil
}

// CheckRule reports a rule that cannot mean what its author meant.
func CheckRule(rule nodeproto.Rule) error {
	if err := CheckPatterns(rule.Command, rule.Device, rule.Kind); err != nil {
		return err
	}
	switch rest := slices.Index(rule.Argv, "..."); {
	case rule.Tier == "":
		return errors.New("a rule needs a tier: low, medium, high or deny")
	case (len(rule.Argv) > 0 || rule.Unconfined) && rule.Command != nodeproto.SystemRun.Name:
		return errors.New("argv and unconfined need command: system.run")
	case rest >= 0 && rest != len(rule.Argv)-1:
		return errors.New(`"..." must be the last word of argv`)
	}
	return nil
}
