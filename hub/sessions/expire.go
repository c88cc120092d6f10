package sessions

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"tendril/internal/disk"
)

var unnamed = regexp.MustCompile(`^once-[a-z2-7]{26}\.jsonl$`)

// eachFile visits every transcript. What cannot be listed is passed over.
func (s *Store) eachFile(visit func(path string, info fs.FileInfo, archived bool) error) (err error) {
	agents, _ := os.ReadDir(s.dir) // it is made with the first message
	for _, agent := range agents {
		for _, folder := range []string{s.folder(agent.Name()), s.archive(agent.Name())} {
			files, _ := os.ReadDir(folder)
			for _, file := range files {
				if info, gone := file.Info(); gone == nil && filepath.Ext(file.Name()) == extension {
					err = errors.Join(err, visit(filepath.Join(folder, file.Name()), info, folder == s.archive(agent.Name())))
				}
			}
		}
	}
	return err
}

// Sweep removes the old transcripts of requests that named no session.
func (s *Store) Sweep(maxAge time.Duration) error {
	return s.eachFile(func(path string, info fs.FileInfo, _ bool) error {
		if unnamed.MatchString(info.Name()) && time.Since(info.ModTime()) > maxAge {
			return os.Remove(path)
		}
		return nil
	})
}

// Expire removes the turns that ended before cutoff and that no model would be shown
// again. A session that is in use is left for the next time.
func (s *Store) Expire(cutoff time.Time) error {
	return s.eachFile(func(path string, info fs.FileInfo, archived bool) (err error) {
		var spent int64
		if !archived {
			spent, err = expired(path, cutoff)
		} else if info.ModTime().Before(cutoff) {
			spent = info.Size()
		}
		if err == nil && spent > 0 {
			err = s.cut(path, info, spent)
		}
		return disk.UnlessGone(err) // it may just have been archived
	})
}

// Proviso ends a sentence which says that a transcript keeps what is no longer live.
func (s *Store) Proviso() string {
	if s.MaxAge == "" {
		return ""
	}
	return ", up to an age of " + s.MaxAge
}

// Proviso is that of the session's store.
func (s *Session) Proviso() string { return s.store.Proviso() }

// expired counts the bytes at the start of a transcript that [Store.Expire] removes.
func expired(path string, cutoff time.Time) (spent int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var needed *held // not read of a transcript that is young throughout
	var last Entry
	for lines, read := bufio.NewReader(file), int64(0); ; {
		line, err := lines.ReadBytes('\n')
		var entry Entry
		if json.Unmarshal(line, &entry) == nil {
			if !sameTurn(&last, &entry) {
				spent = read
			}
			if last = entry; !entry.Time.Before(cutoff) {
				return spent, nil
			} else if needed == nil {
				loaded, err := load(path)
				if needed = &loaded; err != nil {
					return 0, err
				}
			}
			// An id alone names no turn, since it may be used again after a day.
			if !needed.blank() && entry.Turn == needed.entries[0].Turn && entry.Time.Equal(needed.entries[0].Time) {
				return spent, nil
			}
		}
		if read += int64(len(line)); errors.Is(err, io.EOF) && needed != nil && needed.blank() {
			return read, nil
		} else if errors.Is(err, io.EOF) {
			return 0, nil
		} else if err != nil {
			return 0, err
		}
	}
}

// blank reports whether a model would be shown nothing, as after a reset.
func (h *held) blank() bool {
	return !slices.ContainsFunc(h.entries[turnStart(h.entries, h.live):], func(e Entry) bool { return e.Type != Reset && e.Type != Outcome })
}

// cut removes the start of a transcript, or all of it, unless it has been used since it was as seen.
func (s *Store) cut(path string, seen fs.FileInfo, bytes int64) error {
	if err := s.fence.check(); err != nil {
		return err
	}
	spare := filepath.Join(s.dir, ".tmp-cut")
	if s.fence != nil {
		spare = filepath.Join(s.fence.bench, "cut")
	}
	defer os.Remove(spare)
	from, to := path, spare
	if bytes < seen.Size() {
		if err := errors.Join(copyEnd(path, bytes, spare), os.Chtimes(spare, time.Time{}, seen.ModTime())); err != nil {
			return err
		}
		from, to = spare, path
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if now, err := os.Stat(path); err != nil || s.inUse[path] > 0 || now.Size() != seen.Size() || !now.ModTime().Equal(seen.ModTime()) {
		return err
	} else if err := os.Rename(from, to); err != nil {
		return err
	}
	for _, place := range s.places {
		if place.Value.(*Session).path == path {
			s.remove(place)
		}
	}
	// No turn may be added to the new file while a power cut could bring the old one back.
	return disk.SyncDir(filepath.Dir(path))
}

// copyEnd puts what the file at path has from an offset on in another file, and on the disk.
func copyEnd(path string, offset int64, to string) error {
	old, err := os.Open(path)
	if err != nil {
		return err
	}
	defer old.Close()
	if _, err := old.Seek(offset, io.SeekStart); err != nil {
		return err
	}
	fresh, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(fresh, old)
	return errors.Join(err, fresh.Sync(), fresh.Close())
}
