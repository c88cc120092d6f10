package backup

import (
	"archive/zip"
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"filippo.io/age"

	"tendril/hub/audit"
	"tendril/hub/proactive/goals"
	"tendril/hub/settings"
	"tendril/internal/blob"
	"tendril/internal/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, path, content string, perm fs.FileMode) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), perm))
}

func load(t *testing.T, home string) *settings.Hub {
	t.Helper()
	hub, err := settings.Load(home)
	must(t, err)
	return hub
}

// take returns a backup of home, whose store fill has been given.
func take(t *testing.T, home string, fill func(*store.DB)) []byte {
	t.Helper()
	db, err := store.Open(filepath.Join(home, "store"), store.Large)
	must(t, err)
	fill(db)
	must(t, db.Close())
	var file bytes.Buffer
	must(t, WriteStopped(&file, load(t, home)))
	return file.Bytes()
}

func restore(file []byte, home string) (Report, error) {
	return Restore(bytes.NewReader(file), int64(len(file)), home)
}

func TestFilesComeBackAsTheyWere(t *testing.T) {
	home, elsewhere, again := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "new")
	put(t, filepath.Join(elsewhere, "config.yaml"), "agents: [{id: main}, {id: lab, workspace: "+filepath.Join(elsewhere, "lab")+"}]", 0o600)
	put(t, filepath.Join(elsewhere, "lab", "MEMORY.md"), "outside", 0o600)
	put(t, filepath.Join(elsewhere, "secret"), "not the hub's", 0o600)
	put(t, filepath.Join(home, "workspace", "på ski", "run.sh"), "#!/bin/sh", 0o700)
	unwanted := []string{"agents/main/memory/index", "bundle/parts/model", "installers.json", "workspace/backups/.tmp-1"}
	for _, name := range unwanted {
		put(t, filepath.Join(home, name), "not for a backup", 0o600)
	}
	must(t, os.Symlink(filepath.Join(elsewhere, "config.yaml"), filepath.Join(home, "tendril.yaml")))
	must(t, os.Symlink(filepath.Join(elsewhere, "secret"), filepath.Join(home, "workspace", "link")))

	report, err := restore(take(t, home, func(*store.DB) {}), again)
	must(t, err)
	for name, want := range map[string]fs.FileMode{"tendril.yaml": 0o600, "workspace/på ski/run.sh": 0o700, "outside/lab/MEMORY.md": 0o600, "workspace/link": fs.ModeSymlink | 0o777} {
		if info, err := os.Lstat(filepath.Join(again, name)); err != nil || info.Mode() != want {
			t.Errorf("%s: %v, %v; want %v", name, info, err, want)
		}
	}
	for _, name := range unwanted {
		if _, err := os.Stat(filepath.Join(again, name)); err == nil {
			t.Errorf("%s was copied", name)
		}
	}
	if len(report.ToDo) != 2 || !strings.Contains(report.ToDo[0], filepath.Join(elsewhere, "lab")) || !strings.Contains(report.ToDo[1], "bundle") {
		t.Errorf("to do: %q", report.ToDo)
	}
}

// tripwire acts once, when a backup has reached a size.
type tripwire struct {
	bytes.Buffer
	at  int
	act func()
}

func (w *tripwire) Write(p []byte) (int, error) {
	if w.Len() < w.at && w.Len()+len(p) >= w.at {
		w.act()
	}
	return w.Buffer.Write(p)
}

func TestAFileThatMovesMeanwhileIsKept(t *testing.T) {
	for _, movedTo := range []string{"logs/c.jsonl", "logs/archive/b.jsonl"} {
		home, again := t.TempDir(), filepath.Join(t.TempDir(), "new")
		noise := make([]byte, 1<<20)
		rand.Read(noise)
		put(t, filepath.Join(home, "agents/logs/a.jsonl"), string(noise), 0o600)
		put(t, filepath.Join(home, "agents/logs/b.jsonl"), "kept", 0o600)
		put(t, filepath.Join(home, "agents/logs/archive/old.jsonl"), "", 0o600)
		take(t, home, func(*store.DB) {})
		file := &tripwire{at: len(noise) / 2, act: func() {
			must(t, os.Rename(filepath.Join(home, "agents/logs/b.jsonl"), filepath.Join(home, "agents", movedTo)))
		}}
		must(t, WriteStopped(file, load(t, home)))
		_, err := restore(file.Bytes(), again)
		must(t, err)
		if kept, err := os.ReadFile(filepath.Join(again, "agents", movedTo)); string(kept) != "kept" {
			t.Errorf("%s holds %q: %v", movedTo, kept, err)
		}
	}
}

func TestAnAuditLogThatExpiresMeanwhileComesBackWhole(t *testing.T) {
	home, again := t.TempDir(), filepath.Join(t.TempDir(), "new")
	take(t, home, func(*store.DB) {})
	synctest.Test(t, func(t *testing.T) {
		log := audit.New(filepath.Join(home, "audit"), slog.Default())
		const each = 1 << 17
		for range 3 {
			time.Sleep(25 * time.Hour)
			noise := make([]byte, each)
			rand.Read(noise)
			log.Record(audit.Entry{Action: "call", Detail: hex.EncodeToString(noise)})
		}
		// The first day is being copied, the second goes, and the note of that is in a new file.
		file := &tripwire{at: each / 2, act: func() { must(t, log.Expire(blob.Limit{MaxSize: each})) }}
		must(t, errors.Join(WriteStopped(file, load(t, home)), log.Close()))
		_, err := restore(file.Bytes(), again)
		must(t, err)
	})
	report, err := audit.Verify(filepath.Join(again, "audit"), "")
	if err != nil || len(report.Problems) > 0 || report.Expired.Seq != 2 || report.Entries != 4 {
		t.Errorf("want the first and third days, the note and the restore, and got %+v, %v", report, err)
	}
}

func TestASmallFileCostsLittleMemory(t *testing.T) {
	const files = 200
	home := t.TempDir()
	for i := range files {
		put(t, filepath.Join(home, "workspace", strconv.Itoa(i)), "a note", 0o600)
	}
	var before, after runtime.MemStats
	take(t, home, func(*store.DB) { runtime.ReadMemStats(&before) })
	runtime.ReadMemStats(&after)
	if each := (after.TotalAlloc - before.TotalAlloc) / files; each > 300<<10 {
		t.Errorf("each file took %d KiB", each>>10)
	}
}

func TestAGoalStaysAndItsApprovalGoes(t *testing.T) {
	home := t.TempDir()
	report, err := restore(take(t, t.TempDir(), func(db *store.DB) {
		g := goals.Goal{Spec: goals.Spec{ID: "water", Text: "Water the beds", Scope: goals.Scope{Nodes: []string{"pi"}, Approved: []string{"output.set"}}}}
		must(t, store.NewTable[goals.Goal](db, "goals").Put(g.ID, g))
	}), home)
	must(t, err)
	db, err := store.Open(filepath.Join(home, "store"), store.Large)
	must(t, err)
	defer db.Close()
	book, err := goals.Open(db, audit.New(t.TempDir(), slog.Default()))
	must(t, err)
	if g, err := book.Get("water"); err != nil || g.Approved != nil || !strings.Contains(strings.Join(report.ToDo, ""), "goals approve water output.set") {
		t.Errorf("goal %+v, %v; to do %q", g, err, report.ToDo)
	}
}

func zipOf(t *testing.T, entries ...string) []byte {
	t.Helper()
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, entry := range entries {
		name, content, _ := strings.Cut(entry, "=")
		header := &zip.FileHeader{Name: name}
		if target, link := strings.CutPrefix(content, "->"); link {
			header.SetMode(fs.ModeSymlink)
			content = target
		}
		w, err := archive.CreateHeader(header)
		must(t, err)
		_, err = io.WriteString(w, content)
		must(t, err)
	}
	must(t, archive.Close())
	return file.Bytes()
}

func TestABadBackupLeavesNothing(t *testing.T) {
	source, outside := t.TempDir(), t.TempDir()
	put(t, filepath.Join(source, "files", "picture"), "as it was taken", 0o600)
	good := take(t, source, func(*store.DB) {})
	const label = `backup.json={"version":1}`
	for cause, file := range map[string][]byte{
		"not all of one": good[:len(good)-30],
		"checksum":       bytes.Replace(good, []byte("as it was taken"), []byte("as it was bent!"), 1),
		"has no":         zipOf(t, "holiday.jpg="),
		"format 2":       zipOf(t, `backup.json={"version":2}`),
		"escapes":        zipOf(t, label, "home/../../x=1"),
		`"a/b/x"`:        zipOf(t, label, "home/a/=", "home/a/b=->"+outside, "home/a/b/x=1"),
		"at the top":     zipOf(t, label, "home/store=->"+outside),
	} {
		home := t.TempDir()
		_, err := restore(file, home)
		left, _ := os.ReadDir(home)
		if beyond, _ := os.ReadDir(outside); err == nil || !strings.Contains(err.Error(), cause) || len(left)+len(beyond) > 0 {
			t.Errorf("%s: error %v; left %v and %v", cause, err, left, beyond)
		}
	}
}

func TestOnlyThePassphraseOpensASealedBackup(t *testing.T) {
	to, err := age.NewScryptRecipient("right")
	must(t, err)
	to.SetWorkFactor(4)
	var file bytes.Buffer
	must(t, Seal(&file, []age.Recipient{to}, func(w io.Writer) error { _, err := io.WriteString(w, "the keys"); return err }))
	open := func(phrase string, size int) (string, error) {
		plain, length, err := Unseal(bytes.NewReader(file.Bytes()), int64(size), func() ([]age.Identity, error) {
			identity, err := age.NewScryptIdentity(phrase)
			return []age.Identity{identity}, err
		})
		if err != nil {
			return "", err
		}
		text, err := io.ReadAll(io.NewSectionReader(plain, 0, length))
		return string(text), err
	}
	if text, err := open("right", file.Len()); text != "the keys" || strings.Contains(file.String(), text) {
		t.Errorf("got %q, %v", text, err)
	}
	if _, err := open("wrong", file.Len()); err == nil || !strings.Contains(err.Error(), "another key or passphrase") {
		t.Errorf("with the wrong one: %v", err)
	}
	if _, err := open("right", file.Len()-1); err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("cut short: %v", err)
	}
}
