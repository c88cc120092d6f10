// Package disk writes files so that a crash cannot tear them, and says how much
// room is left.
package disk

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// WriteFile replaces the file at path. After a crash it holds either the old
// content or the new, and once WriteFile returns nil, the new. The umask does
// not apply to perm.
func WriteFile(path string, data []byte, perm fs.FileMode) error {
	return Fill(path, perm, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Fill is [WriteFile] for content that write produces. If that fails, nothing changes.
func Fill(path string, perm fs.FileMode, write func(io.Writer) error) error {
	return fill(anywhere{}, path, perm, write)
}

// Copy is [WriteFile] for the content of the file from.
func Copy(from, path string, perm fs.FileMode) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return Fill(path, perm, func(w io.Writer) error {
		_, err := io.Copy(w, source)
		return err
	})
}

// FillIn is [Fill] for a name that must not lead out of root.
func FillIn(root *os.Root, name string, perm fs.FileMode, write func(io.Writer) error) error {
	return fill(root, name, perm, write)
}

// folder is what [fill] needs of an [os.Root].
type folder interface {
	Name() string
	OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error)
	Rename(from, to string) error
	Remove(name string) error
}

type anywhere struct{}

func (anywhere) Name() string                 { return "" }
func (anywhere) Rename(from, to string) error { return os.Rename(from, to) }
func (anywhere) Remove(name string) error     { return os.Remove(name) }
func (anywhere) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(name, flag, perm)
}

func fill(in folder, path string, perm fs.FileMode, write func(io.Writer) error) error {
	draft := filepath.Join(filepath.Dir(path), ".tmp-"+rand.Text())
	file, err := in.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		failed.Path = path // nobody asked for the temporary one
	}
	if err != nil {
		return err
	}
	if err = errors.Join(write(file), file.Chmod(perm), file.Sync(), file.Close()); err == nil {
		err = in.Rename(draft, path)
	}
	if err != nil {
		_ = in.Remove(draft)
		return err
	}
	return SyncDir(filepath.Join(in.Name(), filepath.Dir(path)))
}

// SyncDir makes the creation, renaming and removal of files in dir durable.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // a folder cannot be flushed there; NTFS journals its entries
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
