package modbus

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"sync"
	"time"

	protocol "github.com/simonvetter/modbus"

	"tendril/sensors/share"
	"tendril/sensors/tty"
)

const (
	// A unit that misses this many requests in a row is dead, and is then tried
	// only once in every restFactor timeouts.
	deadAfter  = 2
	restFactor = 5
	// maxIdle is the age at which a connection is renewed: servers drop idle
	// ones, and a write that meets a dropped one cannot be repeated.
	maxIdle = 10 * time.Second
	// waryFor is how long after a miss a serial line is emptied before each request.
	waryFor = 10 * time.Second
)

// address is a server if host is set, and otherwise a serial line.
type address struct {
	host string
	tty.Settings
}

func (a address) String() string { return a.host + a.Port }

var buses share.Pool[address, *bus]

// bus carries one request at a time for all the units at an address.
type bus struct {
	address
	turn share.Turn

	// Guarded by turn.
	hold         io.Closer
	client       *protocol.ModbusClient
	timeout      time.Duration
	used, missed time.Time
	closed       bool

	mu     sync.Mutex
	health map[uint8]health
}

type health struct {
	misses  int
	cause   error
	retryAt time.Time
}

// unit is one device on a bus.
type unit struct {
	id      uint8
	timeout time.Duration
}

func newBus(a address) *bus {
	return &bus{address: a, turn: share.NewTurn(), health: map[uint8]health{}}
}

// exception is a unit's own refusal of a request.
type exception struct{ error }

// do sends one request, once. A write to a live unit goes ahead of all that waits.
// If nothing was sent, the error is a notSent.
func (b *bus) do(ctx context.Context, u unit, write bool, request func(*protocol.ModbusClient) error) error {
	dead, err := b.resting(u)
	if err == nil {
		err = b.turn.Take(ctx, write && !dead)
	}
	if err != nil {
		return notSent{err}
	}
	defer b.turn.Give()
	if _, err = b.resting(u); err == nil {
		err = b.connect(u.timeout)
	}
	if err == nil {
		err = context.Cause(ctx) // connecting can be slow, and nothing may start late
	}
	if err != nil {
		return notSent{err}
	}
	_ = b.client.SetUnitId(u.id) // never fails
	err = request(b.client)
	b.used = time.Now()
	return b.judge(u, err)
}

// notSent is the failure of a request that never left.
type notSent struct{ error }

func (e notSent) Unwrap() error { return e.error }

func (b *bus) resting(u unit) (dead bool, _ error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	h := b.health[u.id]
	if dead = h.misses >= deadAfter; dead && time.Now().Before(h.retryAt) {
		return true, h.cause
	}
	return dead, nil
}

// judge keeps the books on what came of a request.
func (b *bus) judge(u unit, err error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	code := exceptionCode(err)
	if code != 0 {
		err = fmt.Errorf("exception %d, %w", code, err)
	}
	switch {
	case err == nil:
		delete(b.health, u.id)
		return nil
	case code != 0 && code < 10: // from 10 on it is a gateway that speaks, of a dead unit
		delete(b.health, u.id)
		return exception{fmt.Errorf("unit %d at %v: %w", u.id, b.address, err)}
	}
	_, lineWorks := errors.AsType[protocol.Error](err)
	err = fmt.Errorf("unit %d at %v: %w", u.id, b.address, err)
	if b.missed = time.Now(); !lineWorks {
		b.disconnect()
		return err
	}
	b.health[u.id] = health{b.health[u.id].misses + 1, err, time.Now().Add(restFactor * u.timeout)}
	if code == 0 {
		b.hangUp()
	}
	return err
}

// exceptionCode is 0 if err is no exception.
func exceptionCode(err error) int {
	byCode := []error{
		1: protocol.ErrIllegalFunction, 2: protocol.ErrIllegalDataAddress, 3: protocol.ErrIllegalDataValue,
		4: protocol.ErrServerDeviceFailure, 5: protocol.ErrAcknowledge, 6: protocol.ErrServerDeviceBusy,
		8: protocol.ErrMemoryParityError, 10: protocol.ErrGWPathUnavailable, 11: protocol.ErrGWTargetFailedToRespond,
	}
	return max(0, slices.Index(byCode, err))
}

func (b *bus) connect(timeout time.Duration) (err error) {
	// An RTU answer names only its unit, so a late one must not be left lying.
	// Opening the line anew discards it.
	wary := b.host == "" && time.Since(b.missed) < waryFor
	switch {
	case b.closed:
		return errors.New("the device is closed")
	case b.client != nil && b.timeout == timeout && time.Since(b.used) < maxIdle && !wary:
		return nil
	}
	b.hangUp()
	settings := protocol.ClientConfiguration{URL: "tcp://" + b.host, Timeout: timeout, Logger: log.New(io.Discard, "", 0)}
	if b.host == "" {
		if b.hold == nil {
			if b.hold, err = b.Hold(); err != nil {
				return err
			}
		}
		dataBits, parity, stopBits := b.Frame()
		settings.URL, settings.Speed, settings.DataBits, settings.StopBits = "rtu://"+b.Port, uint(b.Baud), uint(dataBits), uint(stopBits)
		settings.Parity = map[byte]uint{'N': protocol.PARITY_NONE, 'E': protocol.PARITY_EVEN, 'O': protocol.PARITY_ODD}[parity]
	}
	client, err := protocol.NewClient(&settings)
	if err == nil {
		err = client.Open()
	}
	if err != nil {
		b.disconnect()
		return fmt.Errorf("%v: %w", b.address, err)
	}
	b.client, b.timeout = client, timeout
	return nil
}

// hangUp keeps hold of a serial port, and disconnect lets it go.
func (b *bus) hangUp() {
	if b.client != nil {
		b.client.Close()
		b.client = nil
	}
}

func (b *bus) disconnect() {
	if b.hangUp(); b.hold != nil {
		b.hold.Close()
		b.hold = nil
	}
}

func (b *bus) Close() error {
	_ = b.turn.Take(context.Background(), true) // fails only if the context ends
	defer b.turn.Give()
	b.closed = true
	b.disconnect()
	return nil
}
