package disk_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"tendril/internal/disk"
)

func TestWriteFileReplacesContentAndMode(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	if err := errors.Join(disk.WriteFile(path, []byte("a longer one"), 0o600), disk.WriteFile(path, []byte("new"), 0o640)); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(path); string(got) != "new" {
		t.Errorf("content = %q, %v", got, err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o640 {
		t.Errorf("Stat() = %v, %v; want mode 0640", info, err)
	}
}

func TestFailedWriteLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	taken := filepath.Join(dir, "folder")
	if err := os.Mkdir(taken, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := disk.WriteFile(taken, []byte("x"), 0o600); err == nil {
		t.Error("a folder was replaced")
	}
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("left behind: %v", left)
	}
}

func TestUsage(t *testing.T) {
	dir := t.TempDir()
	if space, err := disk.Usage(dir); err != nil || space.Free == 0 || space.Free > space.Total {
		t.Errorf("Usage() = %+v, %v", space, err)
	}
	if _, err := disk.Usage(filepath.Join(dir, "missing")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Usage(missing) = %v", err)
	}
}
