// Package volume lays out the folder that a cluster's hubs share. It is like a single
// hub's home, without the config and the store, and with an audit chain for each hub.
package volume

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"tendril/hub/audit"
	"tendril/internal/disk"
)

// Volume is the shared folder, as one hub has it.
type Volume struct {
	Dir string
	// Home and Hub are that hub's own folder and name.
	Home, Hub string
}

// Audit is the folder of the hub's chain.
func (v Volume) Audit() string { return filepath.Join(v.Dir, audit.HubsFolder, v.Hub) }

// KeyFile is the path of the cluster's TLS key.
func (v Volume) KeyFile() string { return filepath.Join(v.Dir, keyFile) }

// Own is a path for the cluster's own use.
func (v Volume) Own(name string) string { return filepath.Join(v.Dir, "cluster", name) }

// Check reports a volume that is missing, and a home that a single hub has left.
func (v Volume) Check() error {
	for _, name := range []string{storeFolder, keyFile} {
		if info, err := os.Lstat(filepath.Join(v.Home, name)); err == nil && (name == storeFolder || info.Mode().IsRegular()) {
			return fmt.Errorf("%s holds a single hub's data: stop every hub, and run `tendril cluster move` to bring it into the cluster", v.Home)
		}
	}
	return v.mounted()
}

// mounted makes nothing, or a volume that failed to mount would become a folder of this machine's own.
func (v Volume) mounted() error {
	if info, err := os.Stat(v.Dir); err != nil || !info.IsDir() {
		return fmt.Errorf("cluster.shared is %s, which is not a folder: is the volume mounted?", v.Dir)
	}
	return nil
}

// Link makes the home lead to the hub's chain, and to files and folders on the volume,
// so that people and commands find them where a single hub has them.
func (v Volume) Link(files, folders []string) error {
	err := errors.Join(os.MkdirAll(v.Audit(), 0o700), os.MkdirAll(v.Own(""), 0o700), v.link(auditFolder, v.Audit()))
	for _, name := range folders {
		err = errors.Join(err, os.MkdirAll(filepath.Join(v.Dir, name), 0o700), v.link(name, filepath.Join(v.Dir, name)))
	}
	for _, name := range files {
		err = errors.Join(err, v.link(name, filepath.Join(v.Dir, name)))
	}
	return err
}

func (v Volume) link(name, target string) error { return link(filepath.Join(v.Home, name), target) }

func link(path, target string) error {
	if present, _ := os.Readlink(path); present == target {
		return nil
	}
	// An empty folder or an old link holds nothing to lose.
	if info, err := os.Lstat(path); err == nil && (info.Mode().IsRegular() || os.Remove(path) != nil) {
		return fmt.Errorf("%s is in the way, since in a cluster it stands for %s: remove it, or on the first hub run `tendril cluster move`", path, target)
	}
	return os.Symlink(target, path)
}

// Lend makes the volume lead to files of this hub's home, so that for one term it is a whole home.
func (v Volume) Lend(names ...string) (err error) {
	for _, name := range names {
		err = errors.Join(err, link(filepath.Join(v.Dir, name), filepath.Join(v.Home, name)))
	}
	return err
}

// Agree has fill write files in a scratch folder, and gives the volume those that it lacks.
// Of hubs that do so at once, one wins each file.
func (v Volume) Agree(fill func(dir string) error) error {
	scratch, err := os.MkdirTemp(v.Dir, ".new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := fill(scratch); err != nil {
		return err
	}
	files, err := os.ReadDir(scratch)
	for _, file := range files {
		if failure := os.Link(filepath.Join(scratch, file.Name()), filepath.Join(v.Dir, file.Name())); !errors.Is(failure, fs.ErrExist) {
			err = errors.Join(err, failure)
		}
	}
	return errors.Join(err, disk.SyncDir(v.Dir))
}
