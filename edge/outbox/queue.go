package outbox

import (
	"crypto/rand"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"tendril/edge/clock"
	"tendril/internal/store"
	"tendril/nodeproto"
)

// maxChunk is the most records that go into one entry of the store, in bytes.
const maxChunk = 96 << 10

// batch is records that are already encoded.
type batch = nodeproto.Batch[json.RawMessage]

// chunk is one entry of the store. Its run has no date: that is worked out from
// Boot when it is sent, by which time more may be known.
type chunk struct {
	batch
	Boot clock.Boot `json:"boot"`
}

// queue is one kind of record, oldest first: some on disk, then some in memory.
// Each process writes a stream of its own, so numbering needs nothing from disk.
type queue struct {
	kind nodeproto.Kind
	wake chan struct{} // tells the sender that there is more

	// Guarded by Outbox.io.
	log     store.Log     // unusable until the store has opened
	from    store.Offset  // the first entry that is still needed
	trimmed store.Offset  // the first that has not been removed
	stored  int64         // bytes on disk that the hub does not have yet
	acked   nodeproto.Ack // the latest

	mu      sync.Mutex // never held across I/O, so recording never waits for a disk
	memory  batch
	held    int       // bytes in memory
	waiting time.Time // since when memory has not been empty
}

func newQueue(kind nodeproto.Kind) *queue {
	q := &queue{kind: kind, wake: make(chan struct{}, 1)}
	q.memory.Run = nodeproto.Run{Stream: rand.Text()[:16], First: 1}
	return q
}

// attach gives the queue its place in a store that has just opened.
func (q *queue) attach(db *store.DB) error {
	defer q.signal()
	q.log = store.NewLog(db, string(q.kind))
	return q.log.Read(0, func(_ store.Offset, value []byte) (bool, error) {
		q.stored += int64(len(value))
		return true, nil
	})
}

func (q *queue) signal() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// hold adds records to memory, and returns the bytes that are now there.
func (q *queue) hold(records ...json.RawMessage) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.memory.Records) == 0 {
		q.waiting = time.Now()
	}
	q.memory.Records = append(q.memory.Records, records...)
	q.held += size(records)
	q.signal()
	return q.held
}

// peek returns the oldest records in memory, up to limit bytes but at least one.
func (q *queue) peek(limit int) batch {
	q.mu.Lock()
	defer q.mu.Unlock()
	return batch{Run: q.memory.Run, Records: fit(q.memory.Records, limit)}
}

// release drops from memory what is now on a disk, here or at the hub.
func (q *queue) release(stream string, last uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if stream == q.memory.Stream {
		rest := q.memory.After(last)
		q.held -= size(q.memory.Records[:len(q.memory.Records)-len(rest.Records)])
		if q.memory, q.waiting = rest, time.Now(); len(rest.Records) == 0 {
			q.memory.Records = nil
		}
	}
}

// load returns the bytes in memory, and how long none of them has moved.
func (q *queue) load() (held int, stuck time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.held, time.Since(q.waiting)
}

func size(records []json.RawMessage) (bytes int) {
	for _, record := range records {
		bytes += len(record) + 1
	}
	return bytes
}

func fit(records []json.RawMessage, limit int) []json.RawMessage {
	for i, record := range records {
		if limit -= len(record) + 1; limit < 0 && i > 0 {
			return records[:i:i]
		}
	}
	return slices.Clip(records)
}

// write appends one chunk to the disk, unless key shows that it is there already.
func (q *queue) write(c chunk, key Key) error {
	value, err := nodeproto.Marshal(c)
	if err != nil {
		return err
	}
	at, err := q.log.Append(key.Name, key.Last, value)
	if err == nil && at != 0 {
		q.stored += int64(len(value))
	}
	return err
}

// spill moves what is in memory to the disk.
func (q *queue) spill(boot clock.Boot) error {
	for held, _ := q.load(); held > 0; {
		oldest := q.peek(maxChunk)
		if len(oldest.Records) == 0 {
			break
		}
		if err := q.write(chunk{oldest, boot}, Key{}); err != nil {
			return err
		}
		q.release(oldest.Stream, oldest.Last())
		held -= size(oldest.Records)
	}
	return nil
}

// scan visits the chunks on disk, oldest first, less what the hub has. Those that
// visit is done with must come first, and are never visited again.
func (q *queue) scan(visit func(c chunk, bytes int) (done, more bool)) error {
	if q.stored == 0 {
		return nil
	}
	return q.log.Read(q.from, func(at store.Offset, value []byte) (bool, error) {
		var c chunk
		if err := json.Unmarshal(value, &c); err != nil {
			return false, err
		}
		if c.Stream == q.acked.Stream {
			c.batch = c.After(q.acked.Last)
		}
		done, more := visit(c, len(value))
		if done {
			q.from, q.stored = at+1, q.stored-int64(len(value))
		}
		return more, nil
	})
}

// trim removes the chunks that are done with. If it cannot, they are sent again
// after a restart, and the hub knows them.
func (q *queue) trim() (err error) {
	if q.trimmed < q.from {
		if err = q.log.Trim(q.trimmed, q.from-1); err == nil {
			q.trimmed = q.from
		}
	}
	return err
}

// oldest returns the next records to send, up to about limit bytes.
func (q *queue) oldest(limit int, thisBoot clock.Boot) (next chunk, err error) {
	room := limit
	err = q.scan(func(c chunk, _ int) (done, more bool) {
		switch {
		case len(c.Records) == 0:
			return true, true
		case len(next.Records) == 0:
			next = c
		case c.Stream == next.Stream && c.First == next.Last()+1:
			next.Records = append(next.Records, c.Records...)
		default:
			return false, false
		}
		room -= size(c.Records)
		return false, room > 0
	})
	if next.Records = fit(next.Records, limit); len(next.Records) == 0 && err == nil {
		next = chunk{q.peek(limit), thisBoot}
	}
	return next, err
}
