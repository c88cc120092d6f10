// Package home finds the folders in which Tendril keeps everything.
package home

import (
	"os"
	"path/filepath"
)

// Hub is $TENDRIL_HOME, or ~/.tendril.
func Hub() string { return find("TENDRIL_HOME", ".tendril") }

// Edge is $TENDRIL_EDGE_HOME, or ~/.tendril-edge.
func Edge() string { return find("TENDRIL_EDGE_HOME", ".tendril-edge") }

func find(variable, name string) string {
	dir := os.Getenv(variable)
	if dir == "" {
		user, _ := os.UserHomeDir()
		dir = filepath.Join(user, name)
	}
	if absolute, err := filepath.Abs(dir); err == nil {
		return absolute
	}
	return dir
}
