package watch

import (
	"io/fs"
	"os"
	"path/filepath"
)

// place is where the configured path leads at present. A single file is watched
// through its folder, because editors save by replacing it.
type place struct {
	dir  string
	only string      // the name of the file, or "" for the whole folder
	info fs.FileInfo // of dir; nil if that is missing
}

func locate(path string) place {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return place{dir: path, info: info}
	}
	info, _ := os.Stat(filepath.Dir(path))
	return place{dir: filepath.Dir(path), only: filepath.Base(path), info: info}
}

func (p place) same(q place) bool {
	return p.dir == q.dir && p.only == q.only && (p.info == nil && q.info == nil || os.SameFile(p.info, q.info))
}

// name is how path is known whatever the place: "." for the configured path
// itself, and otherwise the path below it. It is false for a mere neighbour.
func (p place) name(path string) (string, bool) {
	name, err := filepath.Rel(p.dir, path)
	if p.only != "" {
		return ".", name == p.only || name == "."
	}
	return name, err == nil
}

// path is the inverse of name.
func (p place) path(name string) string { return filepath.Join(p.dir, p.only, name) }
