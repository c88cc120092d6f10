package share

import "context"

// Turn is a lock that can be given up on. Those who wait are served in order,
// but the urgent first.
type Turn struct{ free, handed chan struct{} }

// NewTurn returns a turn that nobody has.
func NewTurn() Turn {
	t := Turn{free: make(chan struct{}, 1), handed: make(chan struct{})}
	t.Give()
	return t
}

// Take waits for the turn, and fails only if ctx ends first.
func (t Turn) Take(ctx context.Context, urgent bool) error {
	var handed chan struct{}
	if urgent {
		handed = t.handed
	}
	select {
	case <-handed:
	case <-t.free:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}

// Give passes the turn on.
func (t Turn) Give() {
	select {
	case t.handed <- struct{}{}:
	default:
		t.free <- struct{}{}
	}
}
