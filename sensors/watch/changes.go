package watch

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"tendril/sensors"
)

// stamp tells one version of a file from another.
type stamp struct{ size, modified int64 }

func stampOf(info fs.FileInfo) stamp { return stamp{info.Size(), info.ModTime().UnixNano()} }

// files holds a stamp for each name.
type files map[string]stamp

func (f files) add(name string, entry fs.DirEntry) error {
	if len(f) == maxFiles {
		return fmt.Errorf("more than the limit of %d files; exclude some", maxFiles)
	}
	info, err := entry.Info()
	if err == nil {
		f[name] = stampOf(info)
	}
	return err
}

func (r *round) note(name string, now stamp) {
	before, existed := r.known[name]
	r.known[name] = now
	if !existed {
		r.announce(name, "create")
	} else if now != before {
		r.announce(name, "write")
	}
}

func (r *round) forget(name string) {
	if _, existed := r.known[name]; existed {
		delete(r.known, name)
		r.announce(name, "remove")
	}
}

// announce puts the time into the id, not the stamp: a file that is moved away
// and back has its old stamp, yet that is a new change.
func (r *round) announce(name, op string) {
	path := filepath.Join(r.Path, name)
	id := fmt.Sprintf("%s %s %d", op, path, time.Now().UnixNano())
	r.sink.Event("changed", id, map[string]any{"path": path, "op": op})
}

func (r *round) count() {
	values := sensors.Values{}
	if missing := r.only != "" && len(r.known) == 0; !missing {
		values["files"] = float64(len(r.known))
	}
	r.sink.Report(values)
}
