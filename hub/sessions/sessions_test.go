package sessions_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tendril/hub/sessions"
	"tendril/hub/turn"
)

var key = turn.Session{Agent: "main", Name: "main"}

// say appends entries, and returns the texts that the session then holds.
func say(t *testing.T, store *sessions.Store, texts ...string) (held []string) {
	t.Helper()
	session, err := store.Open(key)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range texts {
		err = errors.Join(err, session.Append(sessions.Entry{Type: sessions.User, Text: text}))
	}
	for _, entry := range session.Entries() {
		held = append(held, entry.Text)
	}
	if err = errors.Join(err, session.Sync(), session.Close()); err != nil {
		t.Fatal(err)
	}
	return held
}

func appendRaw(t *testing.T, path, text string) {
	t.Helper()
	before, err := os.ReadFile(path)
	if err = errors.Join(err, os.WriteFile(path, append(before, text...), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestATornLineCostsNoOther(t *testing.T) {
	dir := t.TempDir()
	say(t, sessions.New(dir), "one")
	appendRaw(t, sessions.New(dir).Path(key), `{"v":1,"type":"user","te`)
	say(t, sessions.New(dir), "two")
	if got := strings.Join(say(t, sessions.New(dir)), " "); got != "one two" {
		t.Errorf("got %q", got)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	say(t, sessions.New(dir), "one")
	appendRaw(t, sessions.New(dir).Path(key), `{"v":2}`+"\n")
	if _, err := sessions.New(dir).Open(key); err == nil || !strings.Contains(err.Error(), "newer Tendril") {
		t.Errorf("error = %v", err)
	}
}

func TestOnlyTheTailIsHeldAndTheFileKeepsAll(t *testing.T) {
	dir := t.TempDir()
	store, long := sessions.New(dir), strings.Repeat("x", 100<<10)
	for range 50 {
		say(t, store, long)
	}
	for _, store := range []*sessions.Store{store, sessions.New(dir)} {
		if held := say(t, store, "last"); len(held) < 10 || len(held) > 25 || held[len(held)-1] != "last" {
			t.Errorf("%d entries are held", len(held))
		}
	}
	if text, _ := os.ReadFile(store.Path(key)); strings.Count(string(text), "\n") != 52 {
		t.Error("the transcript lost lines")
	}
}

func TestRemovingATranscriptForgetsIt(t *testing.T) {
	store := sessions.New(t.TempDir())
	say(t, store, "private")
	if err := os.Remove(store.Path(key)); err != nil {
		t.Fatal(err)
	}
	if held := say(t, store); len(held) != 0 {
		t.Errorf("it still holds %q", held)
	}
}

func TestEveryNameGetsAFileOfItsOwn(t *testing.T) {
	store, seen := sessions.New("home"), map[string]bool{}
	for _, name := range []string{"ann", "Ann", "a/b", "a_b", "..", "../..", "安", "恩", strings.Repeat("x", 200), strings.Repeat("x", 201)} {
		path := store.Path(turn.Session{Agent: "main", Name: name})
		if folded := strings.ToLower(path); seen[folded] || filepath.Dir(path) != filepath.Join("home", "main", "sessions") || len(path) > 150 {
			t.Errorf("%q is in %s", name, path)
		} else {
			seen[folded] = true
		}
	}
}
