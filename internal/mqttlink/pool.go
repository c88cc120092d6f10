package mqttlink

import (
	"log/slog"
	"sync"
)

// Pool lets all who name a broker in the same way share one connection. The zero
// value is ready for use.
type Pool struct {
	mu    sync.Mutex
	links map[Options]*Link
	users map[*Link]int
}

// Get is [New] for a shared link, which is closed when its last user releases it.
func (p *Pool) Get(opts Options, dir string, log *slog.Logger) (link *Link, release func(), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.links == nil {
		p.links, p.users = map[Options]*Link{}, map[*Link]int{}
	}
	if link = p.links[opts]; link == nil {
		if link, err = New(opts, dir, log); err != nil {
			return nil, nil, err
		}
	}
	p.links[opts] = link
	p.users[link]++
	return link, sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.users[link]--; p.users[link] == 0 {
			delete(p.users, link)
			delete(p.links, opts)
			link.Close()
		}
	}), nil
}
