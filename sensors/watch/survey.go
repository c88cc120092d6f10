package watch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
)

// survey watches every folder and reports how the files differ from those known.
func (r *round) survey(ctx context.Context) error {
	found, err := r.walk(ctx)
	if err != nil {
		return err
	}
	if r.known == nil {
		r.known = found // what was there at the start is no change
	}
	for _, name := range slices.Sorted(maps.Keys(r.known)) {
		if _, still := found[name]; !still {
			r.forget(name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		r.note(name, found[name])
	}
	r.count()
	return nil
}

// walk watches each folder before it lists it, so no file slips between the two.
func (r *round) walk(ctx context.Context) (files, error) {
	if err := r.notifier.Add(r.dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	found := files{}
	return found, filepath.WalkDir(r.path("."), func(path string, entry fs.DirEntry, err error) error {
		name, _ := r.name(path)
		switch {
		case err != nil:
		case entry.IsDir() && name != ".":
			err = r.enter(name)
		case !entry.IsDir() && r.wants(name):
			err = found.add(name, entry)
		}
		switch {
		case errors.Is(err, fs.ErrPermission) && name != ".":
			r.log.Debug("not watched", "path", path, "error", err)
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return err
		}
		return ctx.Err()
	})
}

func (r *round) enter(name string) error {
	if !r.enters(name) {
		return fs.SkipDir
	}
	if r.folders[name] = true; len(r.folders) > maxFolders {
		return fmt.Errorf("more than the limit of %d folders; exclude some", maxFolders)
	}
	return r.notifier.Add(r.path(name))
}

func (o *options) enters(folder string) bool { return o.Recursive && !o.Exclude.match(folder) }

func (o *options) wants(file string) bool {
	return file == "." || (len(o.Include) == 0 || o.Include.match(file)) && !o.Exclude.match(file)
}
