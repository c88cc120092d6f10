package storm

import (
	"container/list"
	"hash/maphash"
	"time"
)

// recent remembers the ids that were seen last. It keeps hashes, so that its
// size does not depend on theirs.
type recent struct {
	limit  int
	memory time.Duration
	seed   maphash.Seed
	byHash map[uint64]*list.Element
	order  list.List // of sighting, oldest first
}

type sighting struct {
	hash uint64
	at   time.Duration
}

func newRecent(limit int, memory time.Duration) *recent {
	return &recent{limit: limit, memory: memory, seed: maphash.MakeSeed(), byHash: map[uint64]*list.Element{}}
}

// touch notes an id and reports whether it was remembered. Each repeat renews
// it, so an event that keeps updating stays one event however long it lasts.
func (r *recent) touch(name, id string, now time.Duration) (repeat bool) {
	hash := maphash.Comparable(r.seed, [2]string{name, id})
	if earlier, ok := r.byHash[hash]; ok {
		repeat = now-r.order.Remove(earlier).(sighting).at < r.memory
	}
	r.byHash[hash] = r.order.PushBack(sighting{hash, now})
	if r.order.Len() > r.limit {
		delete(r.byHash, r.order.Remove(r.order.Front()).(sighting).hash)
	}
	return repeat
}
