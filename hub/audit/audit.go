// Package audit records every command and decision, as one JSON Lines file a day,
// or several under a limit. Each line holds the hash of the one before it.
package audit

import (
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"tendril/internal/disk"
	"tendril/internal/jsonl"
	"tendril/internal/redact"
	"tendril/nodeproto"
)

// format stamps each line. Those of format 1 are not chained.
const format = 2

// Entry is one thing that was done or decided.
type Entry struct {
	Version int       `json:"v"`
	Time    time.Time `json:"time"`
	// Hub names the chain that the entry was read from, in a cluster.
	Hub string `json:"hub,omitempty"`
	// Action is what happened, as in "call", "approval.deny" or "halt".
	Action string `json:"action"`
	// ID ties together the entries about one call.
	ID string `json:"id,omitempty"`
	// Trace is the id of the message that led to it.
	Trace   string           `json:"trace,omitempty"`
	By      string           `json:"by,omitempty"`
	Origin  nodeproto.Origin `json:"origin,omitempty"`
	Session string           `json:"session,omitempty"`
	Node    string           `json:"node,omitempty"`
	Command string           `json:"command,omitempty"`
	Args    json.RawMessage  `json:"args,omitempty"`
	Tier    nodeproto.Tier   `json:"tier,omitempty"`
	Detail  string           `json:"detail,omitempty"`
	Error   *nodeproto.Error `json:"error,omitempty"`

	// Seq counts entries from 1, Prev is the Hash of the one before, and Hash covers the rest of the line.
	Seq  uint64 `json:"seq,omitempty"`
	Prev string `json:"prev,omitempty"`
	Hash string `json:"hash,omitempty"`
}

// Log is safe for concurrent use.
type Log struct {
	dir string
	log *slog.Logger

	watchers []func(Entry)

	anchoring sync.Mutex // comes before mu

	mu       sync.Mutex
	day      string
	stem     string // of file
	file     *jsonl.Writer
	head     Head
	unsynced []string // stems
	timer    *time.Timer
}

// New returns the audit log in dir.
func New(dir string, log *slog.Logger) *Log { return &Log{dir: dir, log: log} }

// Watch has see called with each entry once it is recorded. It must not block or
// record. Watch may be called only before the log is in use.
func (l *Log) Watch(see func(Entry)) { l.watchers = append(l.watchers, see) }

// Record appends an entry without waiting for the disk. A full disk must not
// keep anyone from closing a valve, so an entry that cannot be written goes to
// the hub's own log instead.
func (l *Log) Record(entry Entry) { _ = l.record(entry) }

func (l *Log) record(entry Entry) error {
	entry.Version, entry.Time = format, time.Now().UTC()
	entry.Args, entry.Detail = redact.Default.JSON(entry.Args), redact.Default.Text(entry.Detail)
	if entry.Error != nil && entry.Tier == "" { // the names were not found, so they may be anything
		entry.Node, entry.Command = redact.Default.Text(entry.Node), redact.Default.Text(entry.Command)
	}
	if entry.Error != nil {
		failure := *entry.Error
		failure.Message, entry.Error = redact.Default.Text(failure.Message), &failure
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.append(entry)
	if err != nil {
		line, _ := json.Marshal(entry)
		l.log.Error("cannot write the audit log", "error", err, "entry", string(line))
	}
	for _, see := range l.watchers {
		see(entry)
	}
	return err
}

func (l *Log) append(entry Entry) error {
	if day := entry.Time.Format(time.DateOnly); day != l.day {
		stem := l.current(day)
		file, err := jsonl.Open(dayFile(l.dir, stem))
		if err != nil {
			return err
		}
		if l.file != nil {
			_ = l.file.Close()
		}
		l.day, l.stem, l.file = day, stem, file
		l.resume(stem)
	}
	entry.Seq, entry.Prev, entry.Hash = l.head.Seq+1, l.head.Hash, ""
	line, hash, err := seal(entry)
	if err == nil {
		err = l.file.AppendEncoded(line)
	}
	if err != nil {
		l.day = "" // all but the line break may have been written, so look again
		return err
	}
	l.head = Head{entry.Seq, hash}
	if len(l.unsynced) == 0 {
		l.timer = time.AfterFunc(anchorAfter, func() {
			if err := l.anchor(); err != nil {
				l.log.Warn("cannot note the head of the audit log", "error", err)
			}
		})
	}
	if len(l.unsynced) == 0 || l.unsynced[len(l.unsynced)-1] != l.stem {
		l.unsynced = append(l.unsynced, l.stem)
	}
	return nil
}

// Recent returns up to count of the latest entries, oldest first. It looks at
// the last 16 MiB of each day.
func (l *Log) Recent(count int) ([]Entry, error) {
	entries, err := l.gather(func(dir string) ([]Entry, error) { return recent(dir, count) })
	return entries[max(len(entries)-count, 0):], err
}

func recent(dir string, count int) ([]Entry, error) {
	days, err := dayFiles(dir)
	entries := []Entry{}
	for i := len(days) - 1; err == nil && i >= 0 && len(entries) < count; i-- {
		err = jsonl.ReadBack(days[i], maxLine, func(e Entry) bool {
			entries = append(entries, e)
			return len(entries) < count
		})
		err = disk.UnlessGone(err)
	}
	slices.Reverse(entries)
	return entries, err
}

// Traced returns the first entries with this trace id, from the last days on which anything happened.
func (l *Log) Traced(trace string) ([]Entry, error) {
	return l.gather(func(dir string) ([]Entry, error) { return traced(dir, trace) })
}

func traced(dir, trace string) ([]Entry, error) {
	const mostDays, most = 7, 1000
	paths, err := dayFiles(dir)
	entries := []Entry{}
	for _, path := range lastDays(paths, mostDays) {
		err = errors.Join(err, disk.UnlessGone(jsonl.Find(path, 4*maxLine, trace, func(e Entry) {
			if e.Trace == trace && len(entries) < most {
				entries = append(entries, e)
			}
		})))
	}
	return entries, err
}

// Close notes the head, and closes the day's file.
func (l *Log) Close() error {
	err := l.anchor()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.timer != nil {
		l.timer.Stop()
	}
	if l.file == nil {
		return err
	}
	return errors.Join(err, l.file.Close())
}
