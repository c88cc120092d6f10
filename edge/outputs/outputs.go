// Package outputs is the only way to a node's relays, pins and lights. It holds
// the interlocks, below the guard and the reflexes, and needs no disk or date.
//
// Lock order: a part's output.turn, its whole's, then Bank.mu. Bank.mu is never held
// across a write, and every write has a time limit, so a stuck driver delays only its
// own output.
package outputs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"tendril/edge/fence"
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

// Bank is a node's outputs. It is safe for concurrent use.
type Bank struct {
	notify  Notify
	log     *slog.Logger
	outputs map[string]*output
	mu      sync.Mutex
	closed  bool
}

type output struct {
	Limits
	id     string
	driver sensors.Output
	gate   *fence.Gate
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
func NewBank(notify Notify, log *slog.Logger) *Bank {
	return &Bank{notify: notify, log: log, outputs: map[string]*output{}}
}

// Add puts an output in the bank. Until it has been made safe it counts as on.
func (b *Bank) Add(id string, driver sensors.Output, limits Limits) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.outputs[id] = &output{Limits: limits, id: id, driver: driver, gate: fence.NewGate(writeWithin, b.log), turn: make(chan struct{}, 1), on: !limits.NoSafe}
}

// Limits returns the limits of the output id.
func (b *Bank) Limits(id string) Limits {
	if o, err := b.find(id); err == nil {
		return o.Limits
	}
	return Limits{}
}

// Setting is one request to set an output.
type Setting struct {
	Level nodeproto.Level
	// Choice stands for Level if the output has choices.
	Choice string
	// Pulse, if not zero, returns the output to its safe level after that long.
	Pulse time.Duration
	// Reflex is the reflex that asks, if that is one which will clear.
	Reflex string
}

// SettingOf is what a resolved output.set asks for.
func SettingOf(action nodeproto.Action) (setting Setting) {
	level, _ := action.Args["value"].(float64)
	setting.Level = nodeproto.Level(level)
	setting.Choice, _ = action.Args["value"].(string)
	if pulse, ok := action.Args["for"].(string); ok {
		setting.Pulse, _ = nodeproto.ParseDuration(pulse) // it has been checked
	}
	return setting
}

// Set sets the output id, unless ctx has ended or an interlock forbids it.
func (b *Bank) Set(ctx context.Context, id string, setting Setting) error {
	o, err := b.find(id)
	if err != nil {
		return err
	}
	if len(o.Choices) > 0 || setting.Choice != "" {
		place, err := nodeproto.Choose(o.Choices, setting.Choice)
		if err != nil {
			return err
		}
		setting.Level = nodeproto.Level(place)
	}
	if err := o.Allow(id, setting.Level, setting.Pulse); err != nil {
		return err
	}
	if err := o.take(ctx); err != nil {
		return err
	}
	defer o.give()
	if o.Whole != "" && (o.NoSafe || setting.Level != o.Safe) {
		done, err := b.engage(ctx, o.Whole, setting.Reflex)
		if err != nil {
			return err
		}
		defer done()
	}
	if o.NoSafe {
		return b.pass(ctx, o, setting.Level)
	} else if setting.Level == o.Safe {
		return b.rest(o)
	}
	if err := b.reserve(ctx, o, setting); err != nil {
		return err
	}
	if err := o.write(ctx, setting.Level); err != nil {
		return errors.Join(err, b.rest(o)) // nobody knows its level now
	}
	return nil
}

func (o *output) write(ctx context.Context, level nodeproto.Level) error {
	_, err := fence.Do(ctx, o.gate, func(ctx context.Context) (any, error) { return nil, o.driver.Set(ctx, level) })
	return err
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
	return o.cancelled(ctx)
}

func (o *output) cancelled(ctx context.Context) error {
	return nodeproto.Refuse(nodeproto.CodeCancelled, "%s was not set: %v", o.id, context.Cause(ctx))
}

func (o *output) give() { <-o.turn }

// reserve marks o as on and arms its way back, all before it is written.
func (b *Bank) reserve(ctx context.Context, o *output, setting Setting) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	// A reflex cancels its writes before it releases its latch, so none slips through.
	if ctx.Err() != nil {
		return o.cancelled(ctx)
	} else if err := b.forbid(o); err != nil {
		return err
	}
	if !o.on {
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

// forbid returns the reason why o may not be on now, if any. It needs b.mu.
func (b *Bank) forbid(o *output) error {
	switch elapsed := time.Since(o.since); {
	case b.closed:
		return interlock(o.id, "the node is stopping")
	case o.latched != "":
		return interlock(o.id, "it was cut off at its maxOn, and stays off until the reflex %s clears", o.latched)
	case o.unsafe:
		return interlock(o.id, "it has failed, and could not be made safe yet")
	case o.on && o.MaxOn > 0 && elapsed >= o.MaxOn: // or a stream of writes could put off the cut for ever
		return interlock(o.id, "it has reached its maxOn of %v", o.MaxOn)
	case !o.on && elapsed < o.MinOff:
		return interlock(o.id, "it must stay off for another %v (minOff)", (o.MinOff - elapsed).Round(time.Millisecond))
	}
	for _, other := range b.outputs {
		if other != o && other.on && (slices.Contains(o.NeverWith, other.id) || slices.Contains(other.NeverWith, o.id)) {
			return interlock(o.id, "it may never be on together with %s", other.id)
		}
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
	err := o.write(context.Background(), o.Safe)

	b.mu.Lock()
	news := err != nil && !o.unsafe
	o.unsafe = err != nil
	o.disarm()
	if o.unsafe && !b.closed && b.outputs[o.id] == o {
		b.arm(o, retryEvery, b.rest)
	} else if !o.unsafe && o.on {
		o.on, o.since, o.holder = false, time.Now(), ""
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

// Rest puts every output that has a safe level at it, all at once, and reports those that
// would not go. They are tried again every second.
func (b *Bank) Rest() error {
	b.mu.Lock()
	all := slices.DeleteFunc(slices.Collect(maps.Values(b.outputs)), func(o *output) bool { return o.NoSafe })
	b.mu.Unlock()
	results := make(chan error, len(all))
	for _, o := range all {
		go func() { results <- b.restInTurn(o) }()
	}
	var failures []error
	for range all {
		failures = append(failures, <-results)
	}
	return errors.Join(failures...)
}

// Close is [Bank.Rest] for the last time: afterwards nothing is turned on or retried.
func (b *Bank) Close() error {
	b.mu.Lock()
	b.closed = true
	b.mu.Unlock()
	return b.Rest()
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
