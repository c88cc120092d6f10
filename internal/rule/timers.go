package rule

import (
	"container/heap"
	"time"

	"tendril/internal/rule/cond"
)

// timer is one deadline. Nearly every sample postpones one, so that is free: a
// timer keeps its old place in the heap until it comes to the top.
type timer struct {
	due    time.Duration
	ring   func()
	key    time.Duration // what the heap is ordered by; never after due
	index  int
	queued bool
}

type timers []*timer

func (q *timers) set(t *timer, due time.Duration) {
	t.due = due
	switch {
	case !t.queued && due != cond.Never:
		t.key = due
		heap.Push(q, t)
	case t.queued && due < t.key:
		t.key = due
		heap.Fix(q, t.index)
	}
}

func (q *timers) remove(t *timer) {
	if t.queued {
		heap.Remove(q, t.index)
	}
}

// first returns the earliest timer that is due by until, or nil.
func (q *timers) first(until time.Duration) *timer {
	for len(*q) > 0 && (*q)[0].key <= until {
		switch top := (*q)[0]; top.due {
		case top.key:
			return top
		case cond.Never:
			heap.Pop(q)
		default:
			top.key = top.due
			heap.Fix(q, 0)
		}
	}
	return nil
}

// run rings the timers that are due by until, in order.
func (q *timers) run(until time.Duration) {
	for t := q.first(until); t != nil; t = q.first(until) {
		heap.Pop(q)
		t.ring()
	}
}

func (q *timers) Len() int           { return len(*q) }
func (q *timers) Less(i, j int) bool { return (*q)[i].key < (*q)[j].key }

func (q *timers) Swap(i, j int) {
	s := *q
	s[i], s[j] = s[j], s[i]
	s[i].index, s[j].index = i, j
}

func (q *timers) Push(x any) {
	t := x.(*timer)
	t.index, t.queued = len(*q), true
	*q = append(*q, t)
}

func (q *timers) Pop() any {
	s, last := *q, len(*q)-1
	t := s[last]
	t.queued, s[last], *q = false, nil, s[:last]
	return t
}
