// Package fence keeps a driver that panics or hangs from taking the node, and
// with it the interlocks, down too.
package fence

import (
	"context"
	"log/slog"
	"runtime/debug"
	"time"

	"tendril/nodeproto"
)

// Catch runs call, and returns a panic in it as an error.
func Catch(log *slog.Logger, call func() error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = nodeproto.Fail(nodeproto.CodeFailed, "the driver crashed: %v", fault)
			log.Debug("a driver crashed", "error", fault, "stack", string(debug.Stack()))
		}
	}()
	return call()
}

// Gate lets one call at a time into a driver, so one that hangs holds one goroutine.
type Gate struct {
	within time.Duration
	log    *slog.Logger
	busy   chan struct{}
}

// NewGate returns a gate whose callers wait no longer than within.
func NewGate(within time.Duration, log *slog.Logger) *Gate {
	return &Gate{within: within, log: log, busy: make(chan struct{}, 1)}
}

// Do runs call. If that outlasts ctx or the gate's limit it is left behind, and
// no other call gets in until it has returned.
func Do[T any](ctx context.Context, g *Gate, call func(context.Context) (T, error)) (none T, _ error) {
	ctx, cancel := context.WithTimeoutCause(ctx, g.within, errStuck)
	defer cancel()
	select {
	case g.busy <- struct{}{}:
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
	var value T
	done := make(chan error, 1)
	go func() {
		defer func() { <-g.busy }()
		done <- Catch(g.log, func() (err error) {
			value, err = call(ctx)
			return err
		})
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, nodeproto.Lose(nodeproto.AsError(context.Cause(ctx)).Code, "%v", context.Cause(ctx))
	}
}

var errStuck = nodeproto.Refuse(nodeproto.CodeTimeout, "the driver does not answer")
