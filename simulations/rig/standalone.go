package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"

	"tendril/internal/cli"
)

// Standalone runs body with a [T] that needs no test binary, cleans up after it,
// and returns its failures. As in a test, Fatalf ends the goroutine that calls it.
func Standalone(ctx context.Context, body func(T)) error {
	t := &standalone{}
	t.ctx, t.cancel = context.WithCancel(ctx)
	contain := func(f func()) {
		var done sync.WaitGroup
		done.Go(f)
		done.Wait()
	}
	contain(func() { body(t) })
	t.cancel()
	for _, cleanup := range slices.Backward(t.cleanups) {
		contain(cleanup)
	}
	return errors.Join(t.failures...)
}

type standalone struct {
	ctx    context.Context
	cancel context.CancelFunc

	mu       sync.Mutex
	cleanups []func()
	failures []error
}

func (*standalone) Helper()                         {}
func (t *standalone) Context() context.Context      { return t.ctx }
func (*standalone) Logf(format string, args ...any) { cli.Notef(format, args...) }

func (t *standalone) TempDir() string {
	dir, err := os.MkdirTemp("", "tendril-")
	Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (t *standalone) Cleanup(f func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cleanups = append(t.cleanups, f)
}

func (t *standalone) Failed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.failures) > 0
}

func (t *standalone) Errorf(format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failures = append(t.failures, fmt.Errorf(format, args...))
}

func (t *standalone) Fatalf(format string, args ...any) {
	t.Errorf(format, args...)
	t.cancel()
	runtime.Goexit()
}
