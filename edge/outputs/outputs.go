// Package outputs is the only way to a node's relays, pins and lights. It holds
// the interlocks, below the guard and the reflexes, and needs no disk or date.
//
// Lock order: output.turn, then Bank.mu. Bank.mu is never held across a write,
// so a stuck driver delays only its own output.
package outputs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"tendril/nodeproto"
	"tendril/sensors"
)

const (
	// writeWithin bounds one write to a driver.
	writeWithin = 2 * time.Second
	// retryEvery is how often an output that could not be made safe is tried again.
	retryEvery = time.Second
)

// Notify is told, without blocking, of a cut-off ("maxOn") or of an output that
// could not be made safe ("unsafe").
type Notify func(device, event string, data map[string]any)

// Bank is a node's outputs. After the last Add it is safe for concurrent use.
type Bank struct {
	notify  Notify
	outputs map[string]*output
	mu      sync.Mutex
	closed  bool
}

type output struct {
	Limits
	id     string
	driver sensors.Output
	turn   chan struct{} // a lock that can be given up on

	// Guarded by Bank.mu.
	on      bool      // or possibly on, after a failed write
	since   time.Time // when on last changed
	unsafe  bool      // the last attempt to make it safe failed
	holder  string    // the reflex that turned it on
	latched string    // the reflex that must clear before it may be on again
	timer   *time.Timer
	armed   int // counts timers, so that one which was replaced too late does nothing
}

// NewBank returns an empty bank.
func NewBank(notify Notify) *Bank { return &Bank{notify: notify, outputs: map[string]*output{}} }

// Add puts an output in the bank. Until it has been made safe it counts as on.
func (b *Bank) Add(id string, driver sensors.Output, limits Limits) {
	b.outputs[id] = &output{Limits: limits, id: id, driver: driver, turn: make(chan struct{}, 1), on: true}
}

// Limits returns the limits of the output id.
func (b *Bank) Limits(id string) Limits { return b.outputs[id].Limits }

// Setting is one request to set an output.
type Setting struct {
	Level nodeproto.Level
	// Pulse, if not zero, returns the output to its safe level after that long.
	Pulse time.Duration
	// Reflex is the id of the reflex that asks, if one does.
	Reflex string
}

// Set sets the output id, unless ctx has ended or an interlock forbids it.
func (b *Bank) Set(ctx context.Context, id string, setting Setting) error {
	o := b.outputs[id]
	if err := o.Allow(id, setting.Level, setting.Pulse); err != nil {
		return err
	}
	if err := o.take(ctx); err != nil {
		return err
	}
	defer o.give()
	if setting.Level == o.Safe {
		return b.rest(o)
	}
	if err := b.reserve(o, setting); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, writeWithin)
	defer cancel()
	if err := o.driver.Set(ctx, setting.Level); err != nil {
		return errors.Join(err, b.rest(o)) // nobody knows its level now
	}
	return nil
}

func (o *output) take(ctx context.Context) error {
	select {
	case o.turn <- struct{}{}:
		// A halt cancels ctx and then takes the turn, so nothing gets in behind it.
		if ctx.Err() == nil {
			return nil
		}
		o.give()
	case <-ctx.Done():
	}
	return nodeproto.Refuse(nodeproto.CodeCancelled, "%s was not set: %v", o.id, context.Cause(ctx))
}

func (o *output) give() { <-o.turn }

// reserve marks o as on and arms its way back, all before it is written.
func (b *Bank) reserve(o *output, setting Setting) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return interlock(o.id, "the node is stopping")
	}
	if o.latched != "" {
		return interlock(o.id, "it was cut off at its maxOn, and stays off until the reflex %s clears", o.latched)
	}
	if o.unsafe {
		return interlock(o.id, "it has failed, and could not be made safe yet")
	}
	for _, other := range b.outputs {
		if other != o && other.on && (slices.Contains(o.NeverWith, other.id) || slices.Contains(other.NeverWith, o.id)) {
			return interlock(o.id, "it may never be on together with %s", other.id)
		}
	}
	if !o.on {
		if rest := o.MinOff - time.Since(o.since); rest > 0 {
			return interlock(o.id, "it must stay off for another %v (minOff)", rest.Round(time.Millisecond))
		}
		o.on, o.since = true, time.Now()
	}
	if setting.Reflex != "" {
		o.holder = setting.Reflex
	}

	switch left := o.MaxOn - time.Since(o.since); {
	case o.MaxOn > 0 && (setting.Pulse == 0 || left < setting.Pulse):
		b.arm(o, left, b.cutOff)
	case setting.Pulse > 0:
		b.arm(o, setting.Pulse, b.rest)
	default:
		o.disarm()
	}
	return nil
}

// arm replaces o's timer. It needs b.mu.
func (b *Bank) arm(o *output, after time.Duration, then func(*output) error) {
	o.disarm()
	mine := o.armed
	o.timer = time.AfterFunc(after, func() {
		o.turn <- struct{}{}
		defer o.give()
		b.mu.Lock()
		current := o.armed == mine
		b.mu.Unlock()
		if current {
			_ = then(o) // a failure is announced and retried
		}
	})
}

func (o *output) disarm() {
	o.armed++
	if o.timer != nil {
		o.timer.Stop()
	}
}

func (b *Bank) cutOff(o *output) error {
	b.mu.Lock()
	o.latched = o.holder
	data := map[string]any{"maxOn": o.MaxOn.String()}
	if o.latched != "" {
		data["reflex"] = o.latched
	}
	b.mu.Unlock()
	err := b.rest(o)
	b.notify(o.id, "maxOn", data)
	return err
}

// rest writes the safe level, and keeps trying if that fails. It needs o's turn.
func (b *Bank) rest(o *output) error {
	ctx, cancel := context.WithTimeout(context.Background(), writeWithin)
	defer cancel()
	err := o.driver.Set(ctx, o.Safe)

	b.mu.Lock()
	news := err != nil && !o.unsafe
	if o.unsafe = err != nil; o.unsafe {
		b.arm(o, retryEvery, b.rest)
	} else {
		o.disarm()
		if o.on {
			o.on, o.since, o.holder = false, time.Now(), ""
		}
	}
	b.mu.Unlock()
	if news {
		b.notify(o.id, "unsafe", map[string]any{"error": err.Error()})
	}
	if err != nil {
		return fmt.Errorf("%s is not at its safe level: %w", o.id, err)
	}
	return nil
}

// Rest puts every output at its safe level, all at once, and reports those that
// would not go. They are tried again every second.
func (b *Bank) Rest() error {
	results := make(chan error, len(b.outputs))
	for _, o := range b.outputs {
		go func() {
			o.turn <- struct{}{}
			defer o.give()
			results <- b.rest(o)
		}()
	}
	var failures []error
	patience := time.After(2 * writeWithin)
	for range b.outputs {
		select {
		case err := <-results:
			failures = append(failures, err)
		case <-patience:
			return errors.Join(append(failures, errors.New("an output's driver is stuck"))...)
		}
	}
	return errors.Join(failures...)
}

// Close is [Bank.Rest] for the last time: afterwards nothing is turned on or retried.
func (b *Bank) Close() error {
	b.mu.Lock()
	b.closed = true
	b.mu.Unlock()
	err := b.Rest()
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, o := range b.outputs {
		o.disarm()
	}
	return err
}

// Unsafe names the outputs that are not known to be at their safe level.
func (b *Bank) Unsafe() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	var ids []string
	for id, o := range b.outputs {
		if o.on || o.unsafe {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	slices.Sort(ids)
	return fmt.Errorf("could not be made safe: %s", strings.Join(ids, ", "))
}
