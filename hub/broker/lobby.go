package broker

import (
	"container/list"
	"net"
	"sync"
)

// maxStrangers is how many connections may be waiting to prove who they are.
const maxStrangers = 4096

// lobby holds the connections that have not shown a known key. When it is full
// the one that has waited longest is cut, so idle strangers cannot lock nodes out.
type lobby struct {
	mu      sync.Mutex
	waiting list.List
}

// enter adds conn. leave may be called more than once.
func (l *lobby) enter(conn net.Conn) (leave func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting.Len() >= maxStrangers {
		_ = l.waiting.Remove(l.waiting.Front()).(net.Conn).Close()
	}
	place := l.waiting.PushBack(conn)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.waiting.Remove(place)
	}
}
