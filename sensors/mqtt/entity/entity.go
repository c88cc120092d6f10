// Package entity is one value that lives on an MQTT broker: read from one topic,
// set through another, and perhaps said to be unavailable on a third.
package entity

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"tendril/internal/mqttlink"
	"tendril/nodeproto"
	"tendril/sensors"
)

// ErrNoNews is a message that rightly says nothing about an entity.
var ErrNoNews = errors.New("no news")

// Spec describes an entity.
type Spec struct {
	// Type is empty if it has no value, as a button has none.
	Type    nodeproto.FieldType
	Unit    string
	Choices []string
	// Without a topic, the value is whatever was last commanded.
	State Source
	// Command is nil if it cannot be set. It also returns the value that should follow.
	Command      func(nodeproto.Level) ([]Publication, any, error)
	Availability Availability
	// Expire, if not zero, is how long a value lasts.
	Expire time.Duration
	// OffDelay, if not zero, is how long true lasts before it turns false.
	OffDelay time.Duration
}

// Source is a topic and the way to read it.
type Source struct {
	Topic string
	// Read returns a value, an [Event], or nil for a value that is not known.
	Read func(*mqttlink.Message) (any, error)
}

// Event is something that happened. Its name becomes the entity's value.
type Event struct {
	Name string
	Data map[string]any
}

// Publication is one message of a command.
type Publication struct{ Topic, Payload string }

// Availability is how an entity says whether it is there. One that has said
// nothing is taken to be: many send their state and never retain this.
type Availability struct {
	// Sources each read as true or false.
	Sources []Source
	// Mode is all, any or, by default, latest.
	Mode string
}

// Entity is a [sensors.Output] and the source of one reading.
type Entity struct {
	Spec
	link *mqttlink.Link
	log  *slog.Logger

	mu         sync.Mutex
	sink       sensors.Sink // nil unless started
	value      any
	since      time.Time
	expiry     *time.Timer
	cutOff     bool
	present    []any // the last word of each source of availability
	absent     bool
	complained bool
}

// New returns an entity that hears nothing until it is started.
func New(spec Spec, link *mqttlink.Link, log *slog.Logger) *Entity {
	return &Entity{Spec: spec, link: link, log: log, present: make([]any, len(spec.Availability.Sources))}
}

// Fields is the one value, if there is one.
func (e *Entity) Fields() []nodeproto.Field {
	if e.Type == "" {
		return nil
	}
	return []nodeproto.Field{{Name: "value", Type: e.Type, Unit: e.Unit}}
}

// Start reports to sink, carrying on from previous if that is not nil. The caller
// gives the listeners to the link, many entities' at once, and calls [Entity.Linked].
func (e *Entity) Start(sink sensors.Sink, previous *Entity) (listeners []*mqttlink.Listener) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.sink = sink; previous != nil && previous.Type == e.Type {
		previous.mu.Lock()
		e.hold(previous.value, previous.since)
		e.absent = previous.absent && len(e.present) > 0
		previous.mu.Unlock()
	}
	if previous != nil {
		e.report()
	}
	for i, source := range e.Availability.Sources {
		if source.Topic != e.State.Topic { // or else hearState reads it
			listeners = append(listeners, &mqttlink.Listener{Filter: source.Topic, Early: true, Hear: func(m *mqttlink.Message) { e.hearPresence(i, m) }})
		}
	}
	if e.State.Topic != "" {
		listeners = append(listeners, &mqttlink.Listener{Filter: e.State.Topic, Hear: e.hearState})
	}
	return listeners
}

// Stop ends the reports.
func (e *Entity) Stop() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.sink = nil; e.expiry != nil {
		e.expiry.Stop()
	}
}

// Linked says whether the broker is there. While it is not, the value is unavailable.
func (e *Entity) Linked(up bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.cutOff == up {
		e.cutOff = !up
		e.report()
	}
}

// Set implements [sensors.Output].
func (e *Entity) Set(ctx context.Context, level nodeproto.Level) error {
	e.mu.Lock()
	absent := e.absent
	e.mu.Unlock()
	if absent {
		return nodeproto.Refuse(nodeproto.CodeUnavailable, "the device says that it is offline")
	}
	messages, value, err := e.Command(level)
	if err != nil {
		return nodeproto.Refuse(nodeproto.CodeBadArgs, "%v", err)
	}
	for _, m := range messages {
		if err := e.link.Publish(ctx, m.Topic, m.Payload, false); err != nil {
			return err
		}
	}
	if e.State.Topic == "" && value != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.value = value
		e.report()
	}
	return nil
}

// Paths implements [sensors.Output].
func (*Entity) Paths() []string { return nil }

// hearState takes no value from a message which also says that the entity is away:
// such a state's template makes up a zero, which must never be reported.
func (e *Entity) hearState(m *mqttlink.Message) {
	value, err := e.State.Read(m)
	e.mu.Lock()
	defer e.mu.Unlock()
	before, away := e.absent, false
	for i, source := range e.Availability.Sources {
		if source.Topic == e.State.Topic {
			e.readPresence(i, m)
			away = away || e.present[i] == false
		}
	}
	if away && e.absent || e.unusable(m, err) {
		if e.absent != before {
			e.report()
		}
		return
	}
	event, happened := value.(Event)
	if happened {
		value = event.Name
	}
	e.hold(value, time.Now())
	if e.report(); happened && !m.Replayed {
		e.sink.Event(Slug(event.Name), "", event.Data)
	}
}

func (e *Entity) hearPresence(i int, m *mqttlink.Message) {
	e.mu.Lock()
	defer e.mu.Unlock()
	before := e.absent
	if e.readPresence(i, m); e.absent != before {
		e.report()
	}
}

// readPresence needs e.mu, as does the rest of this file.
func (e *Entity) readPresence(i int, m *mqttlink.Message) {
	present, err := e.Availability.Sources[i].Read(m)
	if e.unusable(m, err) {
		return
	}
	e.present[i] = present
	switch e.Availability.Mode {
	case "all":
		e.absent = slices.Contains(e.present, false)
	case "any":
		e.absent = !slices.Contains(e.present, true)
	default:
		e.absent = present == false
	}
}

// unusable logs only an entity's first bad message.
func (e *Entity) unusable(m *mqttlink.Message, err error) bool {
	if err != nil && !errors.Is(err, ErrNoNews) && !e.complained {
		e.complained = true
		e.log.Warn("a message cannot be read, so the last value is kept; this is reported once", "topic", m.Topic, "error", err)
	}
	return err != nil || e.sink == nil
}

func (e *Entity) hold(value any, since time.Time) {
	if e.value, e.since = value, since; e.expiry != nil {
		e.expiry.Stop()
	}
	lasts, then := e.Expire, any(nil)
	if value == true && e.OffDelay > 0 && (lasts == 0 || e.OffDelay < lasts) {
		lasts, then = e.OffDelay, false
	}
	if lasts == 0 || value == nil {
		return
	}
	e.expiry = time.AfterFunc(time.Until(since.Add(lasts)), func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.since.Equal(since) {
			e.hold(then, since)
			e.report()
		}
	})
}

func (e *Entity) report() {
	switch {
	case e.sink == nil:
	case e.value == nil || e.absent || e.cutOff:
		e.sink.Report(nil)
	default:
		e.sink.Report(sensors.Values{"value": e.value})
	}
}
