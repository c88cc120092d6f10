package sessions

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"tendril/internal/disk"
)

// fence keeps a hub whose term is over from writing to transcripts. A check before
// each write is not enough, since the hub may be paused just after it. So each term
// replaces a transcript by a copy before using it, and a late write goes to a file
// that has no name any more.
type fence struct {
	held func() error
	// bench is where this term makes its copies. The next term removes it, so that a
	// late copy cannot take the place of a transcript either.
	bench string
}

// Fence readies the store for one term in a cluster, before its first use. held fails
// once the term is over. scratch is a folder for this alone, on the transcripts' volume.
func (s *Store) Fence(scratch string, term uint64, held func() error) error {
	s.fence = &fence{held: held, bench: filepath.Join(scratch, strconv.FormatUint(term, 10))}
	if err := os.MkdirAll(s.fence.bench, 0o700); err != nil {
		return err
	}
	benches, err := os.ReadDir(scratch)
	for _, bench := range benches {
		if number, _ := strconv.ParseUint(bench.Name(), 10, 64); number < term {
			err = errors.Join(err, os.RemoveAll(filepath.Join(scratch, bench.Name())))
		}
	}
	return errors.Join(err, held())
}

func (f *fence) check() error {
	if f == nil {
		return nil
	}
	return f.held()
}

// seize cuts off whoever has the file at path open.
func (f *fence) seize(path string) error {
	if f == nil {
		return nil
	} else if err := f.held(); err != nil {
		return err
	}
	spare := filepath.Join(f.bench, rand.Text())
	defer os.Remove(spare)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err := copyEnd(path, 0, spare); err != nil {
		return err
	} else if err := os.Rename(spare, path); err != nil {
		return err
	}
	return disk.SyncDir(filepath.Dir(path))
}
