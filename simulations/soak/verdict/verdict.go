package verdict

import (
	"fmt"
	"strings"
)

// mostExamples is how many breaches a finding spells out.
const mostExamples = 5

// Finding is how one promise fared.
type Finding struct {
	Name string
	// Evidence says how hard it was tried.
	Evidence []string
	Breaches []string
	// Untried is what it should have met, and never did.
	Untried []string
}

// Judge returns a finding for each of G1 to G6, and for transfers, rollouts, the hub's limits and growth.
func Judge(r Record) (findings []Finding) {
	for _, check := range []struct {
		name string
		run  func(*Finding, Record)
	}{
		{"G1", messages}, {"G2", events}, {"G3", commands}, {"G4", lastWord}, {"G5", reflexes}, {"G6", stops},
		{"transfers", transfers}, {"rollouts", rollouts}, {"limits", limits}, {"growth", growth},
	} {
		f := Finding{Name: check.name}
		check.run(&f, r)
		findings = append(findings, f)
	}
	return findings
}

// Holds reports whether the promise was both put to the test and kept.
func (f Finding) Holds() bool { return len(f.Breaches)+len(f.Untried) == 0 }

// Summary is the finding's name and fate.
func (f Finding) Summary() string {
	switch {
	case len(f.Breaches) > 0:
		return f.Name + " BROKEN"
	case len(f.Untried) > 0:
		return f.Name + " UNTRIED"
	}
	return f.Name + " ok"
}

func (f Finding) String() string {
	lines := append([]string{f.Summary()}, f.Evidence...)
	for _, breach := range f.Breaches[:min(len(f.Breaches), mostExamples)] {
		lines = append(lines, "BROKEN: "+breach)
	}
	if more := len(f.Breaches) - mostExamples; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	for _, what := range f.Untried {
		lines = append(lines, "UNTRIED: there were no "+what)
	}
	return strings.Join(lines, "\n    ")
}

func (f *Finding) breach(format string, args ...any) {
	f.Breaches = append(f.Breaches, fmt.Sprintf(format, args...))
}

// needs notes how often something happened without which the finding would be empty.
func (f *Finding) needs(times int, what string) {
	if times == 0 {
		f.Untried = append(f.Untried, what)
	} else {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s: %d", what, times))
	}
}

func count[T any](all []T, is func(T) bool) (n int) {
	for _, one := range all {
		if is(one) {
			n++
		}
	}
	return n
}
