package volume

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tendril/hub/client"
	"tendril/hub/settings"
	"tendril/internal/disk"
	"tendril/internal/logbook"
)

// Names in a single hub's home.
const (
	storeFolder = "store"
	auditFolder = "audit"
	keyFile     = "tls.key"
)

// Aside is the folder in the home where a move leaves what it has copied.
const Aside = "before-cluster"

// hubsOwn stay in the home, as do the config and the store. A halt needs them with the volume out of reach.
var hubsOwn = []string{client.URLFile, logbook.Folder, "ports.json", "halts.json", Aside}

// MoveIn copies a stopped hub's files to the volume, has moveStore do the same for its
// store, and only then replaces them by links. If it is cut short, it can be run again.
func (v Volume) MoveIn(moveStore func(dir string) error) error {
	if err := v.mounted(); err != nil {
		return err
	}
	own, _ := os.ReadFile(filepath.Join(v.Home, keyFile))
	if theirs, err := os.ReadFile(v.KeyFile()); err == nil && !bytes.Equal(own, theirs) {
		return fmt.Errorf("%s already belongs to a cluster with another key: move into an empty folder, before any hub of the cluster has run", v.Dir)
	}
	targets, err := v.movable()
	if err != nil {
		return err
	} else if len(targets) == 0 {
		return fmt.Errorf("%s holds nothing to move", v.Home)
	} else if _, err := os.Stat(v.Own("")); err == nil { // the same key, so this home is a restored backup of it
		return fmt.Errorf("a cluster has run in %s, and its files would be overwritten: move into an empty folder", v.Dir)
	}
	for name, target := range targets {
		if err := copyTree(filepath.Join(v.Home, name), target); err != nil {
			return err
		}
	}
	if _, err := os.Stat(filepath.Join(v.Home, storeFolder)); err == nil {
		if err := moveStore(filepath.Join(v.Home, storeFolder)); err != nil {
			return err
		}
	}
	err = os.MkdirAll(filepath.Join(v.Home, Aside), 0o700)
	for name, target := range targets {
		err = errors.Join(err, os.Rename(filepath.Join(v.Home, name), filepath.Join(v.Home, Aside, name)), v.link(name, target))
	}
	return err
}

// movable says where each entry of the home goes, but for those that stay and those that have gone.
func (v Volume) movable() (map[string]string, error) {
	entries, err := os.ReadDir(v.Home)
	targets := map[string]string{}
	for _, entry := range entries {
		name, target := entry.Name(), filepath.Join(v.Dir, entry.Name())
		if name == auditFolder {
			target = v.Audit()
		}
		stays := slices.Contains(hubsOwn, name) || strings.HasPrefix(name, settings.File) || strings.HasPrefix(name, storeFolder)
		if linked, _ := os.Readlink(filepath.Join(v.Home, name)); !stays && linked != target {
			targets[name] = target
		}
	}
	return targets, err
}

// copyTree keeps modes and times. A link at its root is followed, and those inside stay links.
func copyTree(from, to string) error {
	from, err := filepath.EvalSymlinks(from)
	if err != nil {
		return err
	}
	return filepath.Walk(from, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		switch target := to + strings.TrimPrefix(path, from); {
		case info.IsDir():
			return os.MkdirAll(target, info.Mode().Perm()|0o700)
		case info.Mode().IsRegular():
			return cmp.Or(disk.Copy(path, target, info.Mode().Perm()), os.Chtimes(target, info.ModTime(), info.ModTime()))
		case info.Mode()&fs.ModeSymlink != 0:
			_ = os.Remove(target) // an earlier try may have made it
			leadsTo, err := os.Readlink(path)
			return errors.Join(err, os.Symlink(leadsTo, target))
		}
		return nil // a socket or a pipe is of no use without its process
	})
}
