// Package history keeps what nodes record: every event, and their readings.
package history

import (
	"encoding/json"
	"time"

	"tendril/internal/store"
	"tendril/nodeproto"
)

// Event is something that happened on a node.
type Event struct {
	Node string    `json:"node"`
	Name string    `json:"name"`
	Time time.Time `json:"time"`
	// Data is a JSON object.
	Data json.RawMessage `json:"data"`
	// Offset is its place in the log, shared with the events that arrived with it.
	Offset store.Offset `json:"-"`
}

// Sample is one value of one reading. Value is nil if it was unavailable.
type Sample struct {
	Name  string
	Time  time.Time
	Value any
}

// Store is safe for concurrent use.
type Store struct {
	db      *store.DB
	samples []func(node string, samples []Sample)
}

// Open returns the history in db.
func Open(db *store.DB) *Store { return &Store{db: db} }

// OnSamples has see called with each node's readings as they arrive, oldest
// first, even if they cannot be stored. It must not block, and may be added only
// before any node connects.
func (s *Store) OnSamples(see func(node string, samples []Sample)) {
	s.samples = append(s.samples, see)
}

// RecordEvents implements fleet.Recorder.
func (s *Store) RecordEvents(node string, batch nodeproto.Batch[nodeproto.Event]) error {
	return keep(store.NewLog(s.db, "events"), node, batch)
}

// RecordReadings implements fleet.Recorder.
func (s *Store) RecordReadings(node string, batch nodeproto.Batch[nodeproto.Reading]) error {
	return keep(store.NewLog(s.db, "readings/"+node), node, batch)
}

func keep[R any](log store.Log, node string, batch nodeproto.Batch[R]) error {
	seen, err := log.Cursor(node + "/" + batch.Stream)
	if batch = batch.After(seen); err != nil || len(batch.Records) == 0 {
		return err
	}
	value, err := json.Marshal(batch)
	if err == nil {
		_, err = log.Append(node+"/"+batch.Stream, batch.Last(), value)
	}
	return err
}
