// Package sessions keeps transcripts: one JSON Lines file per conversation, only
// ever appended to.
package sessions

import (
	"container/list"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"tendril/hub/turn"
	"tendril/internal/jsonl"
)

const (
	// tail is how much of a transcript is held in memory, and so the most that a
	// model can be shown.
	tail = 2 << 20
	// cached is the memory for the tails of sessions that are not in use.
	cached = 16 << 20
)

// Store is the transcripts under one folder. It is safe for concurrent use.
type Store struct {
	dir string

	mu     sync.Mutex
	idle   list.List // of *Session, least recently used first
	places map[turn.Session]*list.Element
	weight int
}

// New returns the store for dir, which has a folder per agent.
func New(dir string) *Store { return &Store{dir: dir, places: map[turn.Session]*list.Element{}} }

var unsafeInFileName = regexp.MustCompile(`[^a-z0-9_-]+`)

// Path is where a session's transcript is. Any name is safe, and two names never
// share a file, even where file names ignore case.
func (s *Store) Path(key turn.Session) string {
	name := unsafeInFileName.ReplaceAllString(strings.ToLower(key.Name), "_")
	if name != key.Name || len(name) > 64 {
		sum := sha256.Sum256([]byte(key.Name))
		name = fmt.Sprintf("%.64s~%x", name, sum[:12])
	}
	return filepath.Join(s.dir, key.Agent, "sessions", name+".jsonl")
}

// Read returns the latest entries of a transcript, which may be in use.
func (s *Store) Read(key turn.Session) (entries []Entry, err error) {
	newer := 0
	err = jsonl.Read(s.Path(key), tail, func(e Entry) {
		entries, newer = append(entries, e), max(newer, e.Version)
	})
	if newer > format {
		return nil, fmt.Errorf("%s has format %d and this program reads %d: it was written by a newer Tendril", s.Path(key), newer, format)
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

// Session is a transcript in use. The inbox sees to it that there is one user at a time.
type Session struct {
	store   *Store
	key     turn.Session
	file    *jsonl.Writer
	entries []Entry
	weight  int
}

// Open opens a session for one turn.
func (s *Store) Open(key turn.Session) (*Session, error) {
	file, err := jsonl.Open(s.Path(key))
	if err != nil {
		return nil, err
	}
	// An empty file is a new session, or one whose transcript a person has removed.
	if session := s.take(key); session != nil && !file.Empty() {
		session.file = file
		return session, nil
	}
	session := &Session{store: s, key: key, file: file}
	if !file.Empty() {
		if session.entries, err = s.Read(key); err != nil {
			return nil, errors.Join(err, file.Close())
		}
	}
	for _, e := range session.entries {
		session.weight += e.weight()
	}
	return session, nil
}

func (s *Store) take(key turn.Session) *Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	if place := s.places[key]; place != nil {
		return s.remove(place)
	}
	return nil
}

func (s *Store) remove(place *list.Element) *Session {
	session := s.idle.Remove(place).(*Session)
	delete(s.places, session.key)
	s.weight -= session.weight
	return session
}

// Close ends the use of the session, and keeps its tail at hand for the next turn.
func (s *Session) Close() error {
	err := s.file.Close()
	if s.weight > tail {
		drop := 0
		for ; s.weight > tail*3/4; drop++ {
			s.weight -= s.entries[drop].weight()
		}
		s.entries = slices.Clone(s.entries[drop:])
	}
	store := s.store
	store.mu.Lock()
	defer store.mu.Unlock()
	store.places[s.key] = store.idle.PushBack(s)
	for store.weight += s.weight; store.weight > cached; {
		store.remove(store.idle.Front())
	}
	return err
}

// Append adds an entry, which outlives the process but needs [Session.Sync] to
// outlive a power cut.
func (s *Session) Append(entry Entry) error {
	entry.Version, entry.Time = format, time.Now().UTC()
	if err := s.file.Append(entry); err != nil {
		return fmt.Errorf("write the transcript: %w", err)
	}
	s.entries, s.weight = append(s.entries, entry), s.weight+entry.weight()
	return nil
}

// Sync puts the transcript on the disk.
func (s *Session) Sync() error { return s.file.Sync() }

// Entries returns the latest entries, oldest first. They must not be changed.
func (s *Session) Entries() []Entry { return s.entries }

// Turn returns the entries of one turn, which always stand together. Of
// several turns with one id, it is the last.
func (s *Session) Turn(id string) []Entry {
	end := len(s.entries)
	for end > 0 && s.entries[end-1].Turn != id {
		end--
	}
	start := end
	for start > 0 && s.entries[start-1].Turn == id && (start == end || s.entries[start-1].Type != Outcome) {
		start--
	}
	return s.entries[start:end]
}
