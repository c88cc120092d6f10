package audit

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"tendril/internal/blob"
	"tendril/internal/jsonl"
)

const (
	// expiry is the action of the entry that owns up to a removal. Its detail is the last [Head] to go.
	expiry = "audit.expire"
	// shares is into how many files, at least, a limit is divided, since only whole files are removed.
	shares = 4
)

// part is one file of the chain.
type part struct {
	path    string
	size    int64
	written time.Time
	last    Head
}

// Expire removes the files at the start of the chain that are over limit, but never the
// one being written. It says so in the chain beforehand, or else removes nothing.
func (l *Log) Expire(limit blob.Limit) error {
	share := blob.Limit{MaxAge: limit.MaxAge / shares, MaxSize: limit.MaxSize / shares}
	if err := l.split(share); err != nil {
		return err
	}
	closed, total, err := l.parts()
	if err != nil {
		return err
	}
	doomed, now := closed, time.Now()
	written := now
	for i, p := range slices.Backward(closed) {
		if !p.written.After(now) { // one from the future goes with the next
			written = p.written
		}
		// A file counts for no more than its share until it is passed, or a burst would take the latest entries with it.
		if !limit.Exceeded(written, total+min(p.size, share.MaxSize)) {
			doomed = closed[:i]
		}
		total += p.size
	}
	if last := len(doomed) - 1; last >= 0 && doomed[last].last.Seq > 0 {
		if err := l.record(Entry{Action: expiry, By: "hub", Detail: doomed[last].last.String()}); err != nil {
			return fmt.Errorf("note what expires from the audit log: %w", err)
		}
	}
	if err := l.anchor(); err != nil {
		return err
	}
	for _, p := range doomed {
		err = errors.Join(err, os.Remove(p.path))
	}
	return err
}

// parts returns the size of the file being written, and the others in the order of the
// chain, which after a wrong clock is not that of their names.
func (l *Log) parts() (closed []part, open int64, err error) {
	paths, err := dayFiles(l.dir)
	if err != nil {
		return nil, 0, err
	}
	current := l.current(time.Now().UTC().Format(time.DateOnly))
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, 0, err
		} else if stemOf(path) == current {
			open = info.Size()
			continue
		}
		p := part{path: path, size: info.Size(), written: info.ModTime()}
		if err := jsonl.ReadBack(path, maxLine, func(h Head) bool { p.last = h; return h.Seq == 0 }); err != nil {
			return nil, 0, err
		} else if p.last.Seq == 0 && len(closed) > 0 { // as when a split was followed by no entry
			p.last = closed[len(closed)-1].last
		}
		closed = append(closed, p)
	}
	slices.SortStableFunc(closed, func(a, b part) int { return cmp.Compare(a.last.Seq, b.last.Seq) })
	return closed, open, nil
}

// split has the day go on in a new file, if the present one is over limit.
func (l *Log) split(limit blob.Limit) error {
	now := time.Now().UTC()
	stem := l.current(now.Format(time.DateOnly))
	began, _ := startOf(stem)
	if info, err := os.Stat(dayFile(l.dir, stem)); err != nil || info.Size() == 0 || !limit.Exceeded(began, info.Size()) {
		return nil
	}
	next, err := jsonl.Open(dayFile(l.dir, now.Format(laterInDay)))
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.day = ""
	return next.Close()
}
