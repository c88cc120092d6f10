package watch

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
)

// globs match a file by its name, or by its path below the watched folder.
type globs []string

func (g globs) check() error {
	for _, glob := range g {
		if _, err := path.Match(glob, ""); err != nil {
			return fmt.Errorf("%.80q: %w", glob, err)
		}
	}
	return nil
}

func (g globs) match(name string) bool {
	name = filepath.ToSlash(name)
	return slices.ContainsFunc(g, func(glob string) bool {
		whole, _ := path.Match(glob, name)
		base, _ := path.Match(glob, path.Base(name))
		return whole || base
	})
}
