package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tendril/internal/jsonl"
	"tendril/internal/statefile"
	"tendril/nodeproto"
)

const (
	// headFile names an entry that is known to be on the disk, so that a cut tail shows.
	headFile    = "head.json"
	headVersion = 1
	// anchorAfter is how long an entry may go unsynced, and unknown to the head file.
	anchorAfter = 30 * time.Second
	// laterInDay names a file that a day goes on in. It sorts after the day's first.
	laterInDay = "2006-01-02T150405"
	// maxLine is the longest line that is read.
	maxLine = 16 << 20
)

// Head is one entry's place in the chain. Its hash vouches for every entry before it.
type Head struct {
	Seq  uint64 `json:"seq"`
	Hash string `json:"hash"`
}

func (h Head) String() string { return fmt.Sprintf("%d:%s", h.Seq, h.Hash) }

// ParseHead is the inverse of [Head.String].
func ParseHead(text string) (h Head, err error) {
	if _, err := fmt.Sscanf(text, "%d:%s", &h.Seq, &h.Hash); err != nil || h.Seq == 0 || len(h.Hash) != 2*sha256.Size {
		return h, fmt.Errorf("%.100q is not a head of the form NUMBER:HASH", text)
	}
	return h, nil
}

// anchor is the content of the head file.
type anchor struct {
	Head
	// Day is the stem of its file.
	Day string `json:"day"`
}

const hashKey = `,"hash":"`

// seal encodes entry with the hash of that encoding as one more field.
func seal(entry Entry) (line []byte, hash string, err error) {
	if line, err = nodeproto.Marshal(entry); err != nil {
		return nil, "", err
	}
	sum := sha256.Sum256(line)
	hash = hex.EncodeToString(sum[:])
	return append(line[:len(line)-1], hashKey+hash+`"}`...), hash, nil
}

// sealed reports whether line is as [seal] left it.
func sealed(line []byte, hash string) bool {
	body, ok := bytes.CutSuffix(line, []byte(hashKey+hash+`"}`))
	sum := sha256.Sum256(append(bytes.Clone(body), '}'))
	return ok && hex.EncodeToString(sum[:]) == hash
}

func dayFile(dir, stem string) string { return filepath.Join(dir, stem+".jsonl") }
func stemOf(path string) string       { return strings.TrimSuffix(filepath.Base(path), ".jsonl") }

func startOf(stem string) (time.Time, error) {
	if len(stem) == len(time.DateOnly) {
		return time.Parse(time.DateOnly, stem)
	}
	return time.Parse(laterInDay, stem)
}

// current is the stem of the file to which a day's entries are added.
func (l *Log) current(day string) string {
	paths, _ := dayFiles(l.dir) // opening it will tell
	for _, path := range slices.Backward(paths) {
		if strings.HasPrefix(stemOf(path), day) {
			return stemOf(path)
		}
	}
	return day
}

func dayFiles(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if _, err := startOf(stemOf(entry.Name())); err == nil && filepath.Ext(entry.Name()) == ".jsonl" {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	if errors.Is(err, os.ErrNotExist) {
		err = nil
	}
	return paths, err
}

// lastDays returns those of [dayFiles] that are of the last count days among them.
func lastDays(paths []string, count int) []string {
	later := ""
	for i, path := range slices.Backward(paths) {
		if day := stemOf(path)[:len(time.DateOnly)]; day != later {
			if later, count = day, count-1; count < 0 {
				return paths[i+1:]
			}
		}
	}
	return paths
}

// resume finds where the chain ends. If lines are gone it goes on from the head
// file all the same, so that the gap stays to be seen. It needs l.mu.
func (l *Log) resume(today string) {
	var known anchor
	if err := statefile.Read(filepath.Join(l.dir, headFile), headVersion, &known); err != nil {
		l.log.Warn("cannot read the head of the audit log", "error", err)
	}
	note := func(h Head) {
		if h.Seq > l.head.Seq {
			l.head = h
		}
	}
	note(known.Head)
	// The clock may have been wrong, so the last file by name need not be the last written.
	days, _ := dayFiles(l.dir)
	for _, path := range append(days[max(len(days)-2, 0):], dayFile(l.dir, known.Day), dayFile(l.dir, today)) {
		for tail, found := int64(16<<10), false; !found && tail <= maxLine; tail *= 32 {
			_ = jsonl.Read(path, tail, func(h Head) { found = true; note(h) }) // most do not exist
		}
	}
}

// anchor syncs what has been written, and then notes the head. It holds up no entry.
func (l *Log) anchor() error {
	l.anchoring.Lock()
	defer l.anchoring.Unlock()
	l.mu.Lock()
	days, head := l.unsynced, l.head
	l.unsynced = nil
	l.mu.Unlock()
	if len(days) == 0 {
		return nil
	}
	for _, day := range days {
		file, err := os.OpenFile(dayFile(l.dir, day), os.O_WRONLY, 0)
		if err != nil {
			return err
		} else if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return statefile.Write(filepath.Join(l.dir, headFile), headVersion, anchor{head, days[len(days)-1]})
}
