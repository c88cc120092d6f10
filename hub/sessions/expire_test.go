package sessions_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"tendril/hub/sessions"
	"tendril/hub/turn"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// play adds a turn with these entries, and its outcome.
func play(t *testing.T, store *sessions.Store, key turn.Session, id string, entries ...sessions.Entry) {
	t.Helper()
	session, err := store.Open(key)
	must(t, err)
	for _, entry := range append(entries, sessions.Entry{Type: sessions.Outcome}) {
		entry.Turn = id
		must(t, session.Append(entry))
	}
	must(t, session.Close())
}

var (
	ask   = sessions.Entry{Type: sessions.User, Text: "Is the door shut?"}
	reset = sessions.Entry{Type: sessions.Reset}
)

func summary(kept int) sessions.Entry {
	return sessions.Entry{Type: sessions.Summary, Recap: &sessions.Recap{Kept: kept}}
}

func turnsIn(t *testing.T, store *sessions.Store, key turn.Session) (ids []string) {
	t.Helper()
	entries, err := store.Read(key)
	must(t, err)
	for _, entry := range entries {
		ids = append(ids, entry.Turn)
	}
	return slices.Compact(ids)
}

func TestWhatExpires(t *testing.T) {
	type turns = [][]sessions.Entry
	for name, c := range map[string]struct {
		old, young turns
		left       string
	}{
		"live, however old":       {turns{{ask}, {ask}}, nil, "[0 1]"},
		"before a reset":          {turns{{ask}, {ask}, {reset}, {ask}}, nil, "[2 3]"},
		"before a young reset":    {turns{{ask}}, turns{{ask}, {reset}}, "[1 2]"},
		"all of one that is over": {turns{{ask}, {reset}}, nil, "[]"},
		"what a summary covers":   {turns{{ask}, {ask}, {ask}, {ask, summary(2)}}, nil, "[2 3]"},
	} {
		store, cutoff := sessions.New(t.TempDir()), time.Time{}
		for i, entries := range slices.Concat(c.old, c.young) {
			if play(t, store, key, fmt.Sprint(i), entries...); i < len(c.old) {
				cutoff = time.Now()
			}
		}
		must(t, store.Expire(cutoff))
		if left := fmt.Sprint(turnsIn(t, store, key)); left != c.left {
			t.Errorf("%s: the turns %s are left, want %s", name, left, c.left)
		}
		if listed := len(store.List(key.Agent, 1)) > 0; listed != (c.left != "[]") {
			t.Errorf("%s: listed is %t", name, listed)
		}
	}
}

func TestExpiryChangesNothingThatAModelIsShown(t *testing.T) {
	dice, dir := rand.New(rand.NewPCG(1, 1)), t.TempDir()
	whole, cut := sessions.New(t.TempDir()), sessions.New(dir)
	must(t, cut.Fence(filepath.Join(dir, ".terms"), 1, func() error { return nil }))
	shown := func(store *sessions.Store) (seen []string) {
		live, err := store.Live(key)
		must(t, err)
		for _, e := range slices.Concat([]sessions.Entry{live.Summary}, live.Opening, live.Entries) {
			if e.Type == sessions.User || e.Type == sessions.Summary {
				seen = append(seen, e.Turn+string(e.Type))
			}
		}
		return seen
	}
	for i := range 60 {
		live, err := whole.Live(key)
		must(t, err)
		entries := [][]sessions.Entry{{ask}, {ask}, {ask}, {reset}, {ask, summary(dice.IntN(min(len(live.Entries), 3) + 1)), ask}}[dice.IntN(5)]
		play(t, whole, key, fmt.Sprint(i), entries...)
		play(t, cut, key, fmt.Sprint(i), entries...)
		must(t, cut.Expire(time.Now()))
		if got, want := shown(cut), shown(whole); !reflect.DeepEqual(got, want) {
			t.Fatalf("after turn %d a model is shown %v, want %v", i, got, want)
		}
	}
	if left := turnsIn(t, cut, key); len(left) > 15 {
		t.Errorf("the turns %v are left", left)
	}
}

func TestExpirySparesASessionInUse(t *testing.T) {
	store := sessions.New(t.TempDir())
	play(t, store, key, "old", ask)
	play(t, store, key, "reset", reset)
	session, err := store.Open(key)
	must(t, errors.Join(err, store.Expire(time.Now())))
	must(t, errors.Join(session.Append(sessions.Entry{Turn: "new", Type: sessions.User}), session.Close()))
	if left := fmt.Sprint(turnsIn(t, store, key)); left != "[old reset new]" {
		t.Errorf("the turns %s are left", left)
	}
}

func TestAnArchivedTranscriptExpiresWhole(t *testing.T) {
	store := sessions.New(t.TempDir())
	play(t, store, key, "0", ask)
	must(t, store.Archive(key))
	for _, c := range []struct {
		age  time.Duration
		left int
	}{{time.Hour, 1}, {-time.Hour, 0}} {
		must(t, store.Expire(time.Now().Add(-c.age)))
		if files, _ := os.ReadDir(filepath.Join(filepath.Dir(store.Path(key)), "archive")); len(files) != c.left {
			t.Errorf("an age of %v leaves %v", c.age, files)
		}
	}
}

func TestTurnsExpireThoughTheirIdIsUsedAgain(t *testing.T) {
	store := sessions.New(t.TempDir())
	for range 3 {
		play(t, store, key, "daily", ask, summary(1))
	}
	must(t, store.Expire(time.Now()))
	if entries, err := store.Read(key); err != nil || len(entries) != 3 {
		t.Errorf("%d entries are left, want the last turn's 3: %v", len(entries), err)
	}
}

// The old hub passes every check here, as one does that was paused just after it.
func TestOnlyThePresentTermExpiresAnything(t *testing.T) {
	dir, over := t.TempDir(), turn.Session{Agent: key.Agent, Name: "over"}
	begin := func(term uint64) *sessions.Store {
		store := sessions.New(dir)
		must(t, store.Fence(filepath.Join(dir, ".terms"), term, func() error { return nil }))
		return store
	}
	old := begin(1)
	for _, session := range []turn.Session{key, over} {
		play(t, old, session, "old", ask)
		play(t, old, session, "reset", reset)
	}
	play(t, old, key, "live", ask)
	late, err := old.Open(key)
	must(t, err)
	defer late.Close()
	paused := begin(1)
	store := begin(2)
	left := func() string { return fmt.Sprint(turnsIn(t, store, key), turnsIn(t, store, over)) }

	if must(t, paused.Expire(time.Now())); left() != "[old reset live] [old reset]" {
		t.Errorf("the old hub left %s", left())
	}
	must(t, store.Expire(time.Now()))
	must(t, late.Append(sessions.Entry{Turn: "late", Type: sessions.User}))
	if play(t, store, key, "new", ask); left() != "[reset live new] []" {
		t.Errorf("the new hub left %s", left())
	}
}
