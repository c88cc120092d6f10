package audit

import (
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

// Expire removes the files that are over limit, oldest first, but never the one being
// written. It says so in the chain beforehand, or else removes nothing.
func (l *Log) Expire(limit blob.Limit) error {
	share := blob.Limit{MaxAge: limit.MaxAge / shares, MaxSize: limit.MaxSize / shares}
	if err := l.split(share); err != nil {
		return err
	}
	current := l.current(time.Now().UTC().Format(time.DateOnly))
	paths, err := dayFiles(l.dir)
	if err != nil {
		return err
	}
	var doomed []string
	var total int64
	var through Head
	for _, path := range slices.Backward(paths) {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		// A file counts for no more than its share until it is passed, or a burst would take the latest entries with it.
		spared := stemOf(path) == current || !limit.Exceeded(info.ModTime(), total+min(info.Size(), share.MaxSize))
		if total += info.Size(); spared {
			continue
		}
		doomed = append(doomed, path)
		err = jsonl.ReadBack(path, maxLine, func(h Head) bool {
			if h.Seq > through.Seq {
				through = h
			}
			return h.Seq == 0
		})
		if err != nil {
			return err
		}
	}
	if through.Seq > 0 {
		if err := l.record(Entry{Action: expiry, By: "hub", Detail: through.String()}); err != nil {
			return fmt.Errorf("note what expires from the audit log: %w", err)
		}
	}
	if err := l.anchor(); err != nil {
		return err
	}
	for _, path := range slices.Backward(doomed) {
		err = errors.Join(err, os.Remove(path))
	}
	return err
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
