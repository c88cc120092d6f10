package proxy

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"tendril/internal/bootclock"
	"tendril/nodeproto"
)

// A node may record this many events, and as many readings, at once and then each second.
const (
	recordBurst = 200
	recordRate  = 50
)

// stream numbers one kind of record for as long as the connection lasts.
type stream struct {
	mu    sync.Mutex
	id    string
	last  uint64
	limit *rate.Limiter
}

// Emit stores an event, and returns once it is on disk. data must encode as a JSON
// object, or be nil.
func (n *Node) Emit(name string, data any) error {
	event := nodeproto.Event{Name: name, Clock: bootclock.Now()}
	if data != nil {
		var err error
		if event.Data, err = nodeproto.Marshal(data); err != nil {
			return err
		}
	}
	return record(n, &n.events, []nodeproto.Event{event}, n.host.fleet.Recorder.RecordEvents)
}

// Report stores readings, named DEVICE.FIELD, and returns once they are on disk.
// Each is a float64, bool or string, or nil if it has become unavailable.
func (n *Node) Report(values map[string]any) error {
	now := bootclock.Now()
	var readings []nodeproto.Reading
	for _, name := range slices.Sorted(maps.Keys(values)) {
		readings = append(readings, nodeproto.Reading{Name: name, Clock: now, Value: values[name]})
	}
	return record(n, &n.readings, readings, n.host.fleet.Recorder.RecordReadings)
}

func record[R interface{ Validate() error }](n *Node, s *stream, records []R, keep func(string, nodeproto.Batch[R]) error) error {
	if err := context.Cause(n.ctx); err != nil || len(records) == 0 {
		return err
	}
	for _, r := range records {
		if err := r.Validate(); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.limit == nil {
		s.id, s.limit = rand.Text(), rate.NewLimiter(recordRate, recordBurst)
	}
	if !s.limit.AllowN(time.Now(), len(records)) {
		return nodeproto.Refuse(nodeproto.CodeBusy, "the node sends more than %d records a second", recordRate)
	}
	run := nodeproto.Run{Stream: s.id, First: s.last + 1, Zero: time.Now().UnixMilli() - int64(bootclock.Now())}
	s.last += uint64(len(records))
	return keep(n.name, nodeproto.Batch[R]{Run: run, Records: records})
}
