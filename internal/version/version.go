// Package version says which build is running, and which of two is newer.
package version

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/semver"

	"tendril/internal/lazy"
)

// Number is set by the Makefile at link time.
var Number = "dev"

// Flavours are the builds of one version. [Flavour] is this one.
var Flavours = []string{"default", "lean", "opencv"}

// described matches what git describe adds to a tag: the commits since, and the last one.
var described = lazy.Regexp(`-(\d+)-g[0-9a-f]+$`)

func split(number string) (tag string, commits int) {
	tag = "v" + strings.TrimPrefix(strings.TrimSuffix(number, "-dirty"), "v")
	if m := described().FindStringSubmatch(tag); m != nil {
		commits, _ = strconv.Atoi(m[1])
		tag = strings.TrimSuffix(tag, m[0])
	}
	if !strings.Contains(tag, ".") {
		return "", 0 // a commit's hash can be all digits
	}
	return tag, commits
}

// Check refuses a version that has no place in the order.
func Check(number string) error {
	if tag, _ := split(number); !semver.IsValid(tag) || len(number) > 64 {
		return fmt.Errorf("%.64q is not a version such as 1.4.0 or 1.5.0-rc.1", number)
	}
	return nil
}

// Compare orders semantic versions, with or without a "v". A build some commits after
// a tag is newer than the tag. One with no number, such as "dev", is older than all.
func Compare(a, b string) int {
	tagA, commitsA := split(a)
	tagB, commitsB := split(b)
	return cmp.Or(semver.Compare(tagA, tagB), cmp.Compare(commitsA, commitsB))
}

// Same takes 1.4.0 for v1.4.0, but not one unnumbered build for another.
func Same(a, b string) bool { return a == b || Check(a) == nil && Compare(a, b) == 0 }
