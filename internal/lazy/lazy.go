// Package lazy keeps work out of a program's start, and memory out of one that never needs it.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp is [regexp.MustCompile] at first use.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
