// Package peers finds the real programs that tests and benchmarks run against.
// `make test-deps` installs them.
package peers

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Dir is where peers are kept that are not system packages.
func Dir() string {
	if dir := os.Getenv("TENDRIL_PEERS"); dir != "" {
		return dir
	}
	return filepath.Join(os.Getenv("HOME"), ".cache", "tendril-peers")
}

// Find returns the path of a program, looking in Dir's bin folder first.
func Find(name string) (string, error) {
	for _, candidate := range []string{filepath.Join(Dir(), "bin", name), name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not installed; run `make test-deps`", name)
}

// Program is [Find] for tests. A missing peer fails the test: a skip would pass unseen.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := Find(name)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// File returns the path of a file or folder under Dir, or fails the test.
func File(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Dir(), name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v; run `make test-deps`", err)
	}
	return path
}
