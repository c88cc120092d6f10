// Package share lets several devices use one port or connection.
package share

import (
	"io"
	"sync"
)

// Pool holds one V for each key that is in use. Its zero value is ready.
type Pool[K comparable, V io.Closer] struct {
	mu      sync.Mutex
	entries map[K]*entry[V]
}

type entry[V any] struct {
	value V
	users int
}

// Join returns the V for key, which create makes for the first user. The last
// to leave closes it.
func (p *Pool[K, V]) Join(key K, create func(K) V) (_ V, leave func() error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.entries == nil {
		p.entries = map[K]*entry[V]{}
	}
	e := p.entries[key]
	if e == nil {
		e = &entry[V]{value: create(key)}
		p.entries[key] = e
	}
	e.users++
	return e.value, sync.OnceValue(func() error {
		if p.drop(key, e) {
			return e.value.Close()
		}
		return nil
	})
}

func (p *Pool[K, V]) drop(key K, e *entry[V]) (last bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e.users--; e.users == 0 {
		delete(p.entries, key)
	}
	return e.users == 0
}
