package hass

import (
	"errors"
	"hash/maphash"
	"log/slog"

	"tendril/internal/statefile"
	"tendril/sensors/hass/discovery"
)

const memoryFormat = 1

// memory is what has been announced, on disk too, since a node must start with
// its broker down and some devices announce themselves only once.
type memory struct {
	path string
	log  *slog.Logger

	announced messages
	entities  map[string][]discovery.Entity // of each of those
	// names outlast their entities, because a rename is often a removal and then an
	// announcement, and so that no other device inherits the rules of one that left.
	names map[string]string
	// holders has the path that each entity was adopted from, which no other can take it from.
	holders map[string]string

	reported map[uint64]bool // hashes of the messages that were complained of
	seed     maphash.Seed
	unsaved  bool
	failing  bool
}

type saved struct {
	Messages map[string]string `json:"messages"`
	Names    map[string]string `json:"names"`
	Holders  map[string]string `json:"holders"`
}

func (m *memory) load() {
	file := saved{Names: map[string]string{}}
	if err := statefile.Read(m.path, memoryFormat, &file); err != nil {
		m.log.Warn("cannot read the adopted devices, so they must announce themselves again", "error", err)
	}
	m.entities, m.reported, m.seed = map[string][]discovery.Entity{}, map[uint64]bool{}, maphash.MakeSeed()
	if m.names = file.Names; m.names == nil {
		m.names = map[string]string{}
	}
	m.holders = file.Holders
	m.learn(file.Messages)
	m.unsaved = false
}

func (m *memory) save() {
	if !m.unsaved {
		return
	}
	err := statefile.Write(m.path, memoryFormat, saved{m.announced.byPath, m.names, m.holders})
	if err != nil && !m.failing {
		m.log.Warn("cannot save the adopted devices; will keep trying", "error", err)
	}
	m.unsaved, m.failing = err != nil, err != nil
}

// learn takes discovery messages, and reports whether any was news. An empty one
// removes its entities, and one that is wholly wrong leaves them as they were.
func (m *memory) learn(messages map[string]string) (changed bool) {
	for path, payload := range messages {
		if payload == m.announced.byPath[path] {
			continue
		}
		var found []discovery.Entity
		var err error
		if payload != "" {
			found, err = discovery.Parse(path, []byte(payload))
		}
		if len(found) > 0 {
			if full := m.announced.put(path, payload); full != nil {
				err = full
			} else {
				m.entities[path], changed = found, true
			}
		} else if err == nil && m.entities[path] != nil {
			m.announced.remove(path)
			delete(m.entities, path)
			changed = true
		}
		if err != nil && !errors.Is(err, discovery.ErrKeep) && m.isNews(path+err.Error()) {
			m.log.Warn("a discovery message was not adopted", "topic", path, "error", err)
		}
	}
	m.unsaved = m.unsaved || changed
	return changed
}

// elect gives each entity to the path that holds it, or else to the first that announces it.
func (m *memory) elect(paths []string) {
	next := map[string]string{}
	for _, path := range paths {
		for _, e := range m.entities[path] {
			if next[e.Key] == "" || m.holders[e.Key] == path {
				next[e.Key] = path
			}
		}
	}
	m.holders = next
}

// isNews is true once for each complaint, and never after maxMessages of them.
func (m *memory) isNews(complaint string) bool {
	hash := maphash.String(m.seed, complaint)
	if m.reported[hash] || len(m.reported) >= maxMessages {
		return false
	}
	m.reported[hash] = true
	return true
}
