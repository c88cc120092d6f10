package watch_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tendril/sensors"
	"tendril/sensors/sensorstest"
	"tendril/sensors/watch"
)

// tree is a folder under watch.
type tree struct {
	*testing.T
	*sensorstest.Sink
	dir string
	ids map[string]bool
}

func start(t *testing.T, options string, files ...string) *tree {
	w := &tree{T: t, dir: t.TempDir(), ids: map[string]bool{}}
	for _, name := range files {
		w.write(name, "first")
	}
	w.Sink = sensorstest.Watch(t, sensorstest.Open[sensors.Watcher](t, watch.Open, w.dir, options))
	w.NextReport()
	return w
}

func (w *tree) at(name string) string { return filepath.Join(w.dir, name) }

func (w *tree) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *tree) write(name, content string) {
	w.check(os.MkdirAll(filepath.Dir(w.at(name)), 0o700))
	w.check(os.WriteFile(w.at(name), []byte(content), 0o600))
}

// put makes a file appear whole, so that a slow machine cannot see it half made.
func (w *tree) put(name, content string) {
	w.write("staging", content)
	w.check(os.MkdirAll(filepath.Dir(w.at(name)), 0o700))
	w.rename("staging", name)
}

func (w *tree) rename(from, to string) { w.check(os.Rename(w.at(from), w.at(to))) }

// expect takes the next events, in any order. A surplus one fails the next call.
func (w *tree) expect(want ...string) {
	w.Helper()
	var got []string
	for range want {
		e := w.NextEvent()
		if e.Name != "changed" || e.ID == "" || w.ids[e.ID] {
			w.Fatalf("got %+v, want a change with a new id", e)
		}
		w.ids[e.ID] = true
		got = append(got, fmt.Sprint(e.Data["op"], " ", strings.TrimPrefix(e.Data["path"].(string), w.dir+"/")))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		w.Fatalf("got %q, want %q", got, want)
	}
}

func TestOneFile(t *testing.T) {
	w := start(t, "path: d/f", "d/f")
	w.write("d/neighbour", "x")
	f, err := os.OpenFile(w.at("d/f"), os.O_WRONLY|os.O_APPEND, 0)
	w.check(err)
	_, err = f.WriteString(" and more")
	w.check(err)
	w.check(f.Close())
	w.expect("write d/f")
	w.check(os.Chmod(w.at("d/f"), 0o400)) // a notification, but no change
	w.write("d/f.tmp", "saved by an editor")
	w.rename("d/f.tmp", "d/f")
	w.expect("write d/f")
	for range 2 {
		w.rename("d/f", "d/away")
		w.expect("remove d/f")
		w.rename("d/away", "d/f")
		w.expect("create d/f")
	}
}

func TestFolder(t *testing.T) {
	w := start(t, `{path: d, include: "*.jpg", exclude: ".*"}`, "d/old.jpg")
	for _, name := range []string{"d/a.txt", "d/.b.jpg", "d/sub/c.jpg", "d/new.jpg"} {
		w.put(name, "x")
	}
	w.expect("create d/new.jpg")
	for w.NextReport()["files"] != 2.0 {
		t.Log("an earlier count")
	}
	w.check(os.Remove(w.at("d/old.jpg")))
	w.expect("remove d/old.jpg")
}

func TestRecursive(t *testing.T) {
	w := start(t, "{path: d, recursive: true, exclude: cache}", "d/top")
	w.put("d/cache/x", "x")
	w.put("d/a/b/f", "x")
	w.expect("create d/a/b/f")
	w.rename("d/a", "d/z")
	w.expect("create d/z/b/f", "remove d/a/b/f")
	w.put("d/z/b/f", "longer")
	w.expect("write d/z/b/f")
}

func TestFolderAppearsAndIsReplaced(t *testing.T) {
	w := start(t, "path: up/there/d")
	w.put("up/there/d/f", "x")
	w.expect("create up/there/d/f")
	w.rename("up", "old")
	w.put("up/there/d/g", "x")
	w.expect("create up/there/d/g", "remove up/there/d/f")
	w.check(os.RemoveAll(w.at("up/there/d")))
	w.expect("remove up/there/d/g")
	w.put("up/there/d/h", "x")
	w.expect("create up/there/d/h")
}

func TestLinkIsFollowed(t *testing.T) {
	w := start(t, "path: link", "elsewhere/f")
	w.check(os.Symlink("elsewhere/f", w.at("link")))
	w.expect("create link")
	w.put("elsewhere/f", "longer")
	w.expect("write link")
}

func TestFolderLimit(t *testing.T) {
	dir := t.TempDir()
	for i := range 4097 {
		if err := os.Mkdir(filepath.Join(dir, fmt.Sprint(i)), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	sink := sensorstest.Watch(t, sensorstest.Open[sensors.Watcher](t, watch.Open, dir, "{path: ., recursive: true}"))
	if err := sink.Wait(); err == nil || !strings.Contains(err.Error(), "4096 folders") {
		t.Errorf("Watch() = %v", err)
	}
}

func TestBadOptions(t *testing.T) {
	for _, options := range []string{"{}", `{path: d, include: "["}`, "{path: d, recursiv: true}"} {
		if _, err := watch.Open(sensorstest.Config(t, t.TempDir(), options)); err == nil {
			t.Errorf("%s was accepted", options)
		}
	}
}
