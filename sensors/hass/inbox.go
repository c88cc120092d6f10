package hass

import (
	"fmt"
	"sync"
)

// Limits on discovery messages: on one, and on all that are waiting or remembered.
const (
	maxMessage  = 256 << 10
	maxMessages = 10_000
	maxBytes    = 16 << 20
)

// messages holds the latest discovery message of each topic, by the part of the
// topic between the prefix and "config".
type messages struct {
	byPath map[string]string
	bytes  int
}

func (m *messages) put(path, payload string) error {
	before, known := m.byPath[path]
	switch {
	case len(path)+len(payload) > maxMessage:
		return fmt.Errorf("it is over %d KiB", maxMessage>>10)
	case !known && len(m.byPath) >= maxMessages || m.bytes+len(path)+len(payload)-len(before) > maxBytes:
		return fmt.Errorf("there are %d messages or %d MiB of them already", maxMessages, maxBytes>>20)
	case m.byPath == nil:
		m.byPath = map[string]string{}
	}
	m.remove(path)
	m.byPath[path], m.bytes = payload, m.bytes+len(path)+len(payload)
	return nil
}

func (m *messages) remove(path string) {
	if payload, known := m.byPath[path]; known {
		m.bytes -= len(path) + len(payload)
		delete(m.byPath, path)
	}
}

// inbox takes discovery messages off the link's goroutine, which must not wait.
type inbox struct {
	wake    chan struct{}
	mu      sync.Mutex
	waiting messages
}

func (in *inbox) put(path string, payload []byte) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	select {
	case in.wake <- struct{}{}:
	default:
	}
	return in.waiting.put(path, string(payload))
}

func (in *inbox) take() (taken map[string]string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	taken, in.waiting = in.waiting.byPath, messages{}
	return taken
}
