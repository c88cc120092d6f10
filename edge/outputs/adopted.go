package outputs

import (
	"context"

	"tendril/nodeproto"
)

// Settle starts to make safe an output that was added after [Bank.Rest].
func (b *Bank) Settle(id string) {
	if o, err := b.find(id); err == nil && !o.NoSafe {
		go b.restInTurn(o) //nolint:errcheck // a failure is announced and retried
	}
}

// Drop takes an output out of the bank. If it was left on, there is one last
// attempt to make it safe.
func (b *Bank) Drop(id string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if o := b.outputs[id]; o != nil {
		delete(b.outputs, id)
		if o.on {
			b.arm(o, 0, b.rest)
		}
	}
}

func (b *Bank) find(id string) (*output, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if o := b.outputs[id]; o != nil {
		return o, nil
	}
	return nil, nodeproto.Refuse(nodeproto.CodeUnknownDevice, "the output %s is gone", id)
}

func (b *Bank) restInTurn(o *output) error {
	o.turn <- struct{}{}
	defer o.give()
	return b.rest(o)
}

// pass writes to an output that has no safe level, and so no state to keep. It needs o's turn.
func (b *Bank) pass(ctx context.Context, o *output, level nodeproto.Level) error {
	b.mu.Lock()
	err := b.forbid(o)
	b.mu.Unlock()
	if err != nil {
		return err
	}
	return o.write(ctx, level)
}

// engage counts the output id as on for a write to one of its parts, and holds its
// turn until done. A timer that it has already keeps running.
func (b *Bank) engage(ctx context.Context, id, reflex string) (done func(), _ error) {
	whole, err := b.find(id)
	if err != nil {
		return func() {}, nil //nolint:nilerr // an entity may have parts and no output of its own
	} else if err := whole.take(ctx); err != nil {
		return nil, err
	}
	b.mu.Lock()
	err, starts := b.forbid(whole), !whole.on && !whole.NoSafe
	b.mu.Unlock()
	if err == nil && starts {
		err = b.reserve(ctx, whole, Setting{Reflex: reflex})
	}
	if err != nil {
		whole.give()
		return nil, err
	}
	return whole.give, nil
}
