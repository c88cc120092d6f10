package client

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"tendril/hub/api"
	"tendril/hub/turn"
	"tendril/nodeproto"
)

const (
	// comeBackWithin is how long a turn is waited for while its hub is away.
	comeBackWithin = time.Minute
	lookEvery      = 50 * time.Millisecond
)

// Say sends a message and follows its turn to the outcome. If the hub restarts
// meanwhile it picks the turn up again; it never sends the message twice.
func (c Client) Say(ctx context.Context, message api.Message, see func(turn.Event)) (turn.Outcome, error) {
	if message.ID == "" {
		message.ID = strings.ToLower(rand.Text())
	}
	var outcome *turn.Outcome
	heard := time.Now()
	hear := func(event turn.Event) error {
		if heard, outcome = time.Now(), event.Done; outcome == nil {
			see(event)
		}
		return nil
	}
	first := Follow(ctx, c, api.SendMessage, message, hear)
	if refusal, ok := errors.AsType[*nodeproto.Error](first); outcome == nil && (ctx.Err() != nil || ok && refusal.Outcome != nodeproto.Unknown) {
		return turn.Outcome{}, first
	}
	if outcome == nil {
		heard = time.Now()
		see(turn.Event{Progress: "lost the hub; waiting for it to come back"})
	}
	for outcome == nil {
		select {
		case <-time.After(lookEvery):
		case <-ctx.Done():
			return turn.Outcome{}, first
		}
		err := Follow(ctx, c, api.WatchMessage, api.Identified{ID: message.ID}, hear)
		if nodeproto.Is(err, nodeproto.CodeNotFound) {
			return turn.Outcome{}, first
		} else if outcome == nil && time.Since(heard) > comeBackWithin {
			return turn.Outcome{}, nodeproto.Lose(nodeproto.CodeOffline, "the hub has not come back; `tendril agent --id %s` gets the answer once it has", message.ID)
		}
	}
	return *outcome, nil
}
