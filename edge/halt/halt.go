// Package halt keeps a node's halt across restarts, even on a full disk.
//
// The state is the name of one empty file, "halted-EPOCH" or "running-EPOCH".
// Renaming a file needs no free block or inode.
package halt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"tendril/internal/disk"
	"tendril/nodeproto"
)

// Switch is a node's halt state. It is safe for concurrent use.
type Switch struct {
	dir string

	mu    sync.Mutex
	state nodeproto.Halt
	work  context.Context // ends at the next halt
	stop  context.CancelCauseFunc

	saving sync.Mutex
	marker string // the file's present name; empty if there is none yet
}

// Open reads the state in dir; one that cannot be read counts as a halt. Call
// [Switch.Save] soon, while there may still be room for the file.
func Open(dir string) *Switch {
	s := &Switch{dir: dir}
	s.work, s.stop = context.WithCancelCause(context.Background())
	entries, err := os.ReadDir(dir)
	s.state.Halted = err != nil && !errors.Is(err, os.ErrNotExist)
	for _, entry := range entries {
		word, number, _ := strings.Cut(entry.Name(), "-")
		if epoch, err := strconv.ParseInt(number, 10, 64); err == nil && !s.state.Halted {
			s.state, s.marker = nodeproto.Halt{Halted: word != "running", Epoch: epoch}, entry.Name()
		}
	}
	return s
}

// State returns the present state.
func (s *Switch) State() nodeproto.Halt {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// Apply takes an order from the hub and reports whether it halted or resumed the
// node. A halt has cancelled all work by the time it returns. It touches no disk.
func (s *Switch) Apply(order nodeproto.Halt) (flipped bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.state
	s.state = before.Merge(order)
	if s.state.Halted && s.state != before {
		s.stop(nodeproto.ErrHalted)
		s.work, s.stop = context.WithCancelCause(context.Background())
	}
	return s.state.Halted != before.Halted
}

// Begin returns the context for a command, which the next halt cancels. While
// halted, it refuses a command that changes anything.
func (s *Switch) Begin(spec *nodeproto.Spec) (context.Context, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state.Halted && spec.Changes {
		return nil, nodeproto.ErrHalted
	}
	return s.work, nil
}

// Save puts the present state on disk.
func (s *Switch) Save() error {
	s.saving.Lock()
	defer s.saving.Unlock()
	state, word := s.State(), "running"
	if state.Halted {
		word = "halted"
	}
	name := fmt.Sprintf("%s-%d", word, state.Epoch)
	if name == s.marker {
		return nil
	}
	path := filepath.Join(s.dir, name)
	err := os.ErrNotExist
	if s.marker != "" {
		err = os.Rename(filepath.Join(s.dir, s.marker), path)
	}
	if errors.Is(err, os.ErrNotExist) {
		err = errors.Join(os.MkdirAll(s.dir, 0o700), os.WriteFile(path, nil, 0o600), disk.SyncDir(filepath.Dir(s.dir)))
	}
	if err != nil {
		return fmt.Errorf("cannot keep the halt state: %w", err)
	}
	s.marker = name
	return disk.SyncDir(s.dir)
}
