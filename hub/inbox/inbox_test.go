package inbox

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"tendril/hub/turn"
	"tendril/internal/store"
	"tendril/nodeproto"
)

// open returns an inbox whose turns last until they are cancelled.
func open(t *testing.T) *Inbox {
	db, err := store.Open(t.TempDir(), store.Small)
	if err != nil {
		t.Fatal(err)
	}
	in := New(db, func(ctx context.Context, work Work) (turn.Outcome, error) {
		if <-ctx.Done(); Interrupted(ctx) {
			return turn.Outcome{}, ErrShutdown
		}
		return turn.Outcome{ID: work.ID, Error: nodeproto.AsError(context.Cause(ctx))}, nil
	}, slog.New(slog.DiscardHandler))
	t.Cleanup(func() {
		in.Close()
		_ = db.Close()
	})
	return in
}

func TestAFullSessionRefusesMoreAndOthersGoOn(t *testing.T) {
	in := open(t)
	submit := func(id, session string) error {
		_, err := in.Submit(turn.Message{ID: id, Session: turn.Session{Name: session}})
		return err
	}
	for i := range MaxPerSession {
		if err := submit(fmt.Sprint(i), "busy"); err != nil {
			t.Fatal(err)
		}
	}
	if err := submit("extra", "busy"); !nodeproto.Is(err, nodeproto.CodeBusy) {
		t.Errorf("one too many: %v", err)
	}
	if repeat, other := submit("0", "busy"), submit("other", "calm"); repeat != nil || other != nil {
		t.Errorf("a repeat: %v; another session: %v", repeat, other)
	}
	if _, err := in.Find("extra"); !nodeproto.Is(err, nodeproto.CodeNotFound) {
		t.Errorf("the refused message: %v", err)
	}
}

func TestAMessageThatCannotBeStoredIsNotWorkedOn(t *testing.T) {
	in := open(t)
	_, err := in.Submit(turn.Message{ID: "huge", Text: string(make([]byte, store.Small))})
	in.busy.Wait() // a turn that had started would never end
	if _, findErr := in.Find("huge"); !nodeproto.Is(err, nodeproto.CodeTooLarge) || !nodeproto.Is(findErr, nodeproto.CodeNotFound) {
		t.Errorf("errors: %v, %v", err, findErr)
	}
}

func TestAStaleMessageFailsInsteadOfResuming(t *testing.T) {
	in := open(t)
	if err := in.queue.Put("old", record{Message: turn.Message{ID: "old"}, Accepted: time.Now().Add(-2 * staleAfter)}); err != nil {
		t.Fatal(err)
	}
	if err := in.Resume(); err != nil {
		t.Fatal(err)
	}
	in.busy.Wait()
	ticket, err := in.Find("old")
	if err != nil {
		t.Fatal(err)
	}
	if outcome, _ := ticket.Watch(t.Context(), nil); !nodeproto.Is(outcome.Error, nodeproto.CodeExpired) {
		t.Errorf("outcome = %+v", outcome)
	}
}
