// Package suggest finds what a mistyped name was meant to be.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known name that is fewest edits from typed, ignoring case,
// and whether it is close enough to be a likely typo.
func Nearest(typed string, known []string) (name string, likely bool) {
	typed = strings.ToLower(typed[:min(len(typed), 128)])
	fewest := -1
	for _, candidate := range known {
		if edits := levenshtein.ComputeDistance(typed, strings.ToLower(candidate)); fewest < 0 || edits < fewest {
			name, fewest = candidate, edits
		}
	}
	return name, fewest >= 0 && fewest <= max(2, len(typed)/3)
}

// Hint is the tail of an error about an unknown name: the likely one, or else
// the choices if they are few, or else nothing.
func Hint(typed string, known []string) string {
	if name, likely := Nearest(typed, known); likely {
		return fmt.Sprintf("; did you mean %q?", name)
	}
	if len(known) > 0 && len(known) <= 16 {
		return "; choose from " + strings.Join(known, ", ")
	}
	return ""
}
