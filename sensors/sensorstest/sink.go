package sensorstest

import (
	"context"
	"testing"
	"time"

	"tendril/sensors"
)

const (
	backlog  = 1 << 16
	patience = 10 * time.Second
)

// Event is one call of [Sink.Event].
type Event struct {
	Name, ID string
	Data     map[string]any
}

// Sink is a [sensors.Sink] that records. The test fails if it leaves more than
// 65,536 calls unread, or waits ten seconds for one.
type Sink struct {
	t       testing.TB
	reports chan sensors.Values
	events  chan Event
	ended   chan error
}

// NewSink returns an empty sink.
func NewSink(t testing.TB) *Sink {
	return &Sink{t, make(chan sensors.Values, backlog), make(chan Event, backlog), make(chan error, 1)}
}

// Watch runs watcher against a new sink until the test ends.
func Watch(t testing.TB, watcher sensors.Watcher) *Sink {
	s := NewSink(t)
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		s.ended <- watcher.Watch(ctx, s)
	}()
	t.Cleanup(func() {
		stop()
		<-done
	})
	return s
}

// Report implements [sensors.Sink].
func (s *Sink) Report(values sensors.Values) { put(s.t, s.reports, values) }

// Event implements [sensors.Sink].
func (s *Sink) Event(name, id string, data map[string]any) { put(s.t, s.events, Event{name, id, data}) }

// NextReport waits for the oldest report not yet returned.
func (s *Sink) NextReport() sensors.Values {
	s.t.Helper()
	return take(s.t, s.reports, "report")
}

// NextEvent waits for the oldest event not yet returned.
func (s *Sink) NextEvent() Event {
	s.t.Helper()
	return take(s.t, s.events, "event")
}

// Wait returns the error with which the watcher given to [Watch] ends by itself.
func (s *Sink) Wait() error {
	s.t.Helper()
	return take(s.t, s.ended, "end of Watch")
}

func put[T any](t testing.TB, queue chan<- T, item T) {
	select {
	case queue <- item:
	default:
		t.Errorf("the sink is full; lost %v", item)
	}
}

func take[T any](t testing.TB, queue <-chan T, what string) (item T) {
	t.Helper()
	select {
	case item = <-queue:
	case <-time.After(patience):
		t.Fatalf("no %s within %v", what, patience)
	}
	return item
}
