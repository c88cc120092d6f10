package disk

import (
	"errors"
	"io/fs"
	"os"
)

// UnlessGone passes over the loss of a file since it was listed.
func UnlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Discard removes what it can of a scratch folder, unlocking the folders that a program left read-only.
func Discard(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = os.Chmod(dir, 0o700)
	root, err := os.OpenRoot(dir) // the program may still run, and put a link in a folder's place
	if err != nil {
		return
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = root.Chmod(name, 0o700)
		}
		return nil
	})
	os.RemoveAll(dir)
}
