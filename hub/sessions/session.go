package sessions

import (
	"fmt"
	"slices"
	"time"

	"tendril/hub/turn"
	"tendril/internal/jsonl"
)

// Session is a transcript in use. The inbox sees to it that there is one user at a time.
type Session struct {
	held
	store *Store
	key   turn.Session
	path  string
	stamp string // for Entry.Session
	file  *jsonl.Writer
}

// Close ends the use of the session, and keeps its end at hand for the next turn.
func (s *Session) Close() error {
	err := s.file.Close()
	s.trim()
	s.store.put(s)
	s.store.release(s.path)
	return err
}

// Append adds an entry, which outlives the process but needs [Session.Sync] to
// outlive a power cut.
func (s *Session) Append(entry Entry) error {
	entry.Version, entry.Time, entry.Session = format, time.Now().UTC(), s.stamp
	if err := s.store.fence.check(); err != nil {
		return err
	} else if err := s.file.Append(entry); err != nil {
		return fmt.Errorf("write the transcript: %w", err)
	}
	s.add(entry)
	return nil
}

// Sync puts the transcript on the disk, where any hub that comes after this one finds it.
func (s *Session) Sync() error {
	if err := s.file.Sync(); err != nil {
		return err
	}
	return s.store.fence.check()
}

// Entries returns the latest entries, oldest first. They must not be changed.
func (s *Session) Entries() []Entry { return s.entries }

// Turn returns the entries of one turn, which always stand together. Of
// several turns with one id, it is the last.
func (s *Session) Turn(id string) []Entry { return lastTurn(s.entries, id) }

// Recall is [Session.Turn] that also finds a finished turn which later ones have pushed out of memory.
func (s *Session) Recall(id string) ([]Entry, error) {
	if entries := s.Turn(id); len(entries) > 0 {
		return entries, nil
	}
	entries, err := s.store.Read(s.key)
	if entries = lastTurn(entries, id); len(entries) > 0 && entries[len(entries)-1].Type == Outcome {
		return entries, nil
	}
	return nil, err
}

// Host returns the outcome of the latest turn, if the message with this id joined
// that turn and has no outcome of its own yet.
func (s *Session) Host(id string) (outcome Entry, found bool) {
	end := len(s.entries)
	for ; end > 0 && s.entries[end-1].MergedInto != ""; end-- {
		if s.entries[end-1].Turn == id {
			return Entry{}, false
		}
	}
	if end == 0 || s.entries[end-1].Type != Outcome {
		return Entry{}, false
	}
	outcome = s.entries[end-1]
	return outcome, slices.ContainsFunc(lastTurn(s.entries[:end], outcome.Turn), func(e Entry) bool { return e.Merged == id && id != "" })
}

func lastTurn(entries []Entry, id string) []Entry {
	end := len(entries)
	for end > 0 && entries[end-1].Turn != id {
		end--
	}
	if end == 0 {
		return nil
	}
	return entries[turnStart(entries, end-1):end]
}

// turnStart finds the first entry of the turn that entries[i] belongs to.
func turnStart(entries []Entry, i int) int {
	for i > 0 && i < len(entries) && sameTurn(&entries[i-1], &entries[i]) {
		i--
	}
	return i
}

func sameTurn(earlier, later *Entry) bool {
	return earlier.Turn == later.Turn && earlier.Type != Outcome
}
