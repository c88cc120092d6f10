// Package home finds the folders in which Tendril keeps everything.
package home

import (
	"os"
	"path/filepath"
)

const hubName, edgeName = ".tendril", ".tendril-edge"

// Hub is $TENDRIL_HOME, or ~/.tendril.
func Hub() string { return find(os.Getenv("TENDRIL_HOME"), hubName) }

// Edge is $TENDRIL_EDGE_HOME, or ~/.tendril-edge.
func Edge() string { return find(os.Getenv("TENDRIL_EDGE_HOME"), edgeName) }

// All lists every folder in which this user's hub or node may be, the defaults
// too where a variable overrides them.
func All() []string { return []string{Hub(), Edge(), find("", hubName), find("", edgeName)} }

func find(dir, name string) string {
	if dir == "" {
		user, _ := os.UserHomeDir()
		dir = filepath.Join(user, name)
	}
	if absolute, err := filepath.Abs(dir); err == nil {
		return absolute
	}
	return dir
}
