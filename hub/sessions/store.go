// Package sessions keeps transcripts: one JSON Lines file per conversation, which is
// appended to, and loses its start only to [Store.Expire].
package sessions

import (
	"container/list"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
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
	extension = ".jsonl"
	// tail is how much of a transcript [Store.Read] gives.
	tail = 2 << 20
	// cached is the memory for sessions that are not in use.
	cached = 16 << 20
)

var unsafeInFileName = regexp.MustCompile(`[^a-z0-9_-]+`)

// Store is the transcripts under one folder. It is safe for concurrent use.
type Store struct {
	// MaxAge is, in words, the age at which its owner has turns expire, if any. It is set before the first use.
	MaxAge string

	dir   string
	fence *fence // nil unless other hubs share dir

	mu     sync.Mutex
	idle   list.List // of *Session, least recently used first
	places map[turn.Session]*list.Element
	weight int
	inUse  map[string]int // by path
}

// New returns the store for dir, which has a folder per agent.
func New(dir string) *Store {
	return &Store{dir: dir, places: map[turn.Session]*list.Element{}, inUse: map[string]int{}}
}

func (s *Store) folder(agent string) string  { return filepath.Join(s.dir, agent, "sessions") }
func (s *Store) archive(agent string) string { return filepath.Join(s.folder(agent), "archive") }

// Path is where a session's transcript is. Any name is safe, and two names never
// share a file, even where file names ignore case.
func (s *Store) Path(key turn.Session) string {
	return filepath.Join(s.folder(key.Agent), stem(key.Name)+extension)
}

func stem(name string) string {
	safe := unsafeInFileName.ReplaceAllString(strings.ToLower(name), "_")
	if safe == name && len(name) <= 64 {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%.64s~%x", safe, sum[:12])
}

// Read returns the latest entries of a transcript, which may be in use.
func (s *Store) Read(key turn.Session) ([]Entry, error) { return s.ReadWhile(key, All) }

// All is for a [Store.ReadWhile] that leaves nothing out.
func All(*Entry) bool { return true }

// Lately is for how many turns a session's use of tokens is added up.
const Lately = 100

// LastTurns is for one [Store.ReadWhile].
func LastTurns(count int) func(*Entry) bool {
	var later *Entry
	return func(e *Entry) bool {
		if later == nil || later.Turn != e.Turn {
			count--
		}
		later = e
		return count >= 0
	}
}

// ReadWhile is [Store.Read] for the entries after the last one that is not wanted.
func (s *Store) ReadWhile(key turn.Session, wanted func(*Entry) bool) (entries []Entry, err error) {
	var newer error
	path := s.Path(key)
	err = jsonl.ReadBack(path, tail, func(e Entry) bool {
		if newer = e.adopt(path); newer != nil || !wanted(&e) {
			return false
		}
		entries = append(entries, e)
		return true
	})
	if newer != nil || errors.Is(err, fs.ErrNotExist) {
		return nil, newer
	}
	slices.Reverse(entries)
	return entries, err
}

// Live returns what a model is shown of a transcript, which may be in use.
func (s *Store) Live(key turn.Session) (Live, error) {
	h, err := load(s.Path(key))
	return h.Live(), err
}

// Open opens a session for one turn.
func (s *Store) Open(key turn.Session) (_ *Session, err error) {
	path := s.Path(key)
	session := s.take(key, path)
	defer func() {
		if err != nil {
			s.release(path)
		}
	}()
	if session == nil {
		if err := s.fence.seize(path); err != nil {
			return nil, fmt.Errorf("take over the transcript: %w", err)
		}
	}
	file, err := jsonl.Open(path)
	if err != nil {
		return nil, err
	}
	// An empty file is a new session, or one whose transcript a person has removed.
	if session != nil && !file.Empty() {
		session.file = file
		return session, nil
	}
	session = &Session{store: s, key: key, path: path, file: file}
	if filepath.Base(path) != key.Name+extension {
		session.stamp = key.Name
	}
	if !file.Empty() {
		if session.held, err = load(path); err != nil {
			return nil, errors.Join(err, file.Close())
		}
	}
	return session, nil
}

// take claims a transcript until [Store.release], and returns its session if that is at hand.
func (s *Store) take(key turn.Session, path string) *Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inUse[path]++
	if place := s.places[key]; place != nil {
		return s.remove(place)
	}
	return nil
}

func (s *Store) release(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inUse[path]--; s.inUse[path] <= 0 {
		delete(s.inUse, path)
	}
}

func (s *Store) put(session *Session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.places[session.key] = s.idle.PushBack(session)
	for s.weight += session.weight; s.weight > cached; {
		s.remove(s.idle.Front())
	}
}

func (s *Store) remove(place *list.Element) *Session {
	session := s.idle.Remove(place).(*Session)
	delete(s.places, session.key)
	s.weight -= session.weight
	return session
}

// Info is a session that has a transcript.
type Info struct {
	turn.Session
	Updated time.Time `json:"updated"`
}

// List returns at most limit of an agent's sessions, the latest first.
func (s *Store) List(agent string, limit int) []Info {
	files, _ := os.ReadDir(s.folder(agent)) // an agent that has not spoken has no folder
	var all []Info
	for _, file := range files {
		name, isTranscript := strings.CutSuffix(file.Name(), extension)
		if info, err := file.Info(); err == nil && isTranscript {
			all = append(all, Info{turn.Session{Agent: agent, Name: name}, info.ModTime().UTC()})
		}
	}
	slices.SortFunc(all, func(a, b Info) int { return b.Updated.Compare(a.Updated) })
	named := all[:0]
	for _, info := range all {
		if len(named) == limit {
			break
		}
		file := info.Name
		if stem(file) != file {
			info.Name = lastStamp(filepath.Join(s.folder(agent), file+extension))
		}
		if stem(info.Name) == file {
			named = append(named, info)
		}
	}
	return named
}

// Archive moves a transcript to the folder "archive" beside it, so that the session
// is no longer listed and would begin anew. The session must be idle.
func (s *Store) Archive(key turn.Session) error {
	if err := s.fence.check(); err != nil {
		return err
	}
	path, archive := s.Path(key), s.archive(key.Agent)
	s.take(key, path)
	defer s.release(path)
	if err := os.MkdirAll(archive, 0o700); err != nil {
		return err
	}
	return os.Rename(path, filepath.Join(archive, stem(key.Name)+time.Now().UTC().Format(".20060102T150405.000000000")+extension))
}
