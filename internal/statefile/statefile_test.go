package statefile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tendril/internal/statefile"
)

func TestReadTakesOnlyItsOwnFormat(t *testing.T) {
	path, got := filepath.Join(t.TempDir(), "state.json"), "untouched"
	if err := statefile.Read(path, 1, &got); err != nil || got != "untouched" {
		t.Errorf("a missing file gave %q, %v", got, err)
	}
	if err := statefile.Write(path, 2, "saved"); err != nil {
		t.Fatal(err)
	}
	if err := statefile.Read(path, 1, &got); err == nil || !strings.Contains(err.Error(), "format 2") || got != "untouched" {
		t.Errorf("another format gave %q, %v", got, err)
	}
	if err := statefile.Read(path, 2, &got); err != nil || got != "saved" {
		t.Errorf("its own format gave %q, %v", got, err)
	}
	if err := os.Truncate(path, 0); err != nil {
		t.Fatal(err)
	}
	if err := statefile.Read(path, 2, &got); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("an empty file gave %v", err)
	}
}
