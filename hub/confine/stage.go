package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tendril/internal/disk"
)

const stagePrefix = ".tendril-stage-"

// stage stands in for the top level of a workspace, since a mount cannot keep a
// program from making a name that does not exist yet. Folders and guarded files
// are mounted on it and other files are linked into it. When the command ends,
// what it has made, replaced or removed there is carried over, if that is allowed.
type stage struct {
	Reach
	dir    string
	mounts []mount
	linked map[string]fs.FileInfo
	// mounted are names that the command can neither replace nor remove.
	mounted []string
}

func newStage(r Reach, writable bool) (*stage, error) {
	entries, err := os.ReadDir(r.workspace)
	if err != nil {
		return nil, err
	}
	s := &stage{Reach: r, linked: map[string]fs.FileInfo{}}
	if s.dir, err = os.MkdirTemp(r.workspace, stagePrefix); err != nil {
		return nil, err
	}
	s.mounts = []mount{{s.dir, r.workspace, writable}}
	for _, entry := range entries {
		if err := s.add(entry, writable); err != nil && !errors.Is(err, fs.ErrNotExist) {
			disk.Discard(s.dir)
			return nil, err
		}
	}
	return s, nil
}

func (s *stage) add(entry fs.DirEntry, writable bool) (err error) {
	name := entry.Name()
	path, double := filepath.Join(s.workspace, name), filepath.Join(s.dir, name)
	hidden := slices.Concat(s.Secret, s.Private)
	switch {
	case strings.HasPrefix(name, stagePrefix) || coversFold(inside(hidden, s.workspace), path):
		return nil
	case entry.IsDir():
		err = os.Mkdir(double, 0o700)
	case entry.Type().IsRegular() && s.reserved(path):
		err = os.WriteFile(double, nil, 0o600)
	case entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink:
		if err := duplicate(entry, path, double); err != nil {
			return err
		}
		s.linked[name], err = os.Lstat(double)
		return err
	default:
		return nil
	}
	s.mounted = append(s.mounted, name)
	s.mounts = append(append(s.mounts, mount{path, path, writable && !s.reserved(path)}), masks(hidden, path)...)
	return err
}

func duplicate(entry fs.DirEntry, path, double string) error {
	if entry.Type().IsRegular() {
		return os.Link(path, double)
	}
	target, err := os.Readlink(path)
	if err != nil {
		return err
	}
	return os.Symlink(target, double)
}

// reserved reports whether path is, or holds, something that no command may change.
func (s *stage) reserved(path string) bool {
	return strings.HasPrefix(filepath.Base(path), stagePrefix) ||
		slices.ContainsFunc(slices.Concat(s.Guarded, s.Private, s.Secret), func(kept string) bool { return disk.WithinFold(kept, path) })
}

// strike carries the command's changes over, and removes the stage.
func (s *stage) strike() error {
	_ = os.Chmod(s.dir, 0o700)
	entries, err := os.ReadDir(s.dir)
	problems, keep := []error{err}, err != nil
	for _, entry := range entries {
		name := entry.Name()
		path, before := filepath.Join(s.workspace, name), s.linked[name]
		delete(s.linked, name)
		now, _ := entry.Info()
		switch {
		case slices.Contains(s.mounted, name) || before != nil && before.Mode().IsRegular() && os.SameFile(before, now):
		case s.reserved(path) && before == nil:
			problems = append(problems, fmt.Errorf("%s was discarded: a command may not make it", name))
		case !s.reserved(path):
			if entry.IsDir() && before != nil {
				_ = os.Remove(path) // a folder cannot be moved over a file
			}
			err := os.Rename(filepath.Join(s.dir, name), path)
			problems, keep = append(problems, err), keep || err != nil
		}
	}
	for name, before := range s.linked {
		path := filepath.Join(s.workspace, name)
		// A file that has been replaced meanwhile is not the one that the command removed.
		if now, err := os.Lstat(path); err == nil && !s.reserved(path) && (os.SameFile(before, now) || before.Mode().Type()&now.Mode()&fs.ModeSymlink != 0) {
			problems = append(problems, os.Remove(path))
		}
	}
	if !keep {
		disk.Discard(s.dir)
	}
	return errors.Join(problems...)
}
