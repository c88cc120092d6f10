package fleet

import (
	"container/list"
	"io"
	"sync"
)

// Lobby holds a listener's connections that have not shown a known key. When it is
// full the one that has waited longest is cut, so idle strangers cannot lock nodes out.
type Lobby struct {
	// Size is how many may wait.
	Size int

	mu      sync.Mutex
	waiting list.List
}

// Enter adds conn, whose Close must not block. leave may be called more than once.
func (l *Lobby) Enter(conn io.Closer) (leave func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting.Len() >= l.Size {
		_ = l.waiting.Remove(l.waiting.Front()).(io.Closer).Close()
	}
	place := l.waiting.PushBack(conn)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.waiting.Remove(place)
	}
}
