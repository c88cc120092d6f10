package config

import (
	"os"
	"path/filepath"
	"strings"
)

// Path resolves a path from a config file: "~/" is the user's home, and any
// other relative path starts at dir.
func Path(dir, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
