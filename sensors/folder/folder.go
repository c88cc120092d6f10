package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"tendril/internal/config"
	"tendril/internal/disk"
	"tendril/internal/sandbox"
	"tendril/nodeproto"
	"tendril/nodeproto/fileproto"
	"tendril/sensors"
)

// local is a folder of this machine.
type local struct {
	Path  string `json:"path"`
	Write bool   `json:"write"`

	hidden, outputs func() []string
}

// Open is the driver "folder".
func Open(cfg sensors.Config) (sensors.Device, error) {
	l := &local{hidden: cfg.Hidden, outputs: cfg.Outputs}
	if err := cfg.Decode(l); err != nil {
		return nil, err
	} else if l.Path == "" {
		return nil, errors.New("a folder needs a path")
	} else if cfg.Writable {
		return nil, errors.New(`"writable" is for outputs; a folder that takes files has "write: true"`)
	}
	l.Path = config.Path(cfg.Dir, l.Path)
	return l, nil
}

func (*local) Fields() []nodeproto.Field     { return nil }
func (*local) Close() error                  { return nil }
func (l *local) Commands() []sensors.Command { return Commands(l, l.Write) }

// Probe implements [sensors.Prober].
func (l *local) Probe(context.Context) (string, error) {
	root, err := l.open(".")
	if err != nil {
		return "", err
	}
	return l.Path, root.Close()
}

// open opens the folder, for work on name. One that would give away the node's keys, its config or an output is refused.
func (l *local) open(name string) (*os.Root, error) {
	dir, guarded := sandbox.Target(l.Path), l.hidden()
	if l.Write {
		guarded = append(guarded, l.outputs()...)
	}
	for _, other := range guarded {
		if other = sandbox.Target(other); disk.WithinFold(other, dir) || disk.WithinFold(dir, other) {
			return nil, nodeproto.Refuse(nodeproto.CodeDenied, "the folder %s overlaps %s, which is Tendril's own, hidden or an output: list a folder apart from it", l.Path, other)
		}
	}
	// The root would refuse this too, but with an error that cannot be told from others.
	if !disk.Within(sandbox.Target(filepath.Join(dir, name)), dir) {
		return nil, Outside(name)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, nodeproto.Refuse(nodeproto.CodeUnavailable, "%v", err)
	}
	return root, nil
}

func (l *local) List(_ context.Context, name string, visit func(fileproto.File) error) error {
	root, err := l.open(name)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), name, func(found string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		} else if info, err := entry.Info(); err == nil { // or it has just been removed
			return visit(fileproto.File{Path: found, Size: info.Size()})
		}
		return nil
	})
}

func (l *local) Piece(_ context.Context, name string, index uint32) ([]byte, error) {
	root, err := l.open(name)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if _, err := ordinary(root, name); err != nil {
		return nil, err
	}
	file, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, int64(index)*fileproto.PieceSize, fileproto.PieceSize))
}

// ordinary returns a file's permissions. It keeps commands off pipes and devices, which could block them.
func ordinary(root *os.Root, name string) (fs.FileMode, error) {
	info, err := root.Stat(name)
	if err != nil {
		return 0, err
	} else if !info.Mode().IsRegular() {
		return 0, nodeproto.Refuse(nodeproto.CodeBadArgs, "%.200q is a folder or a device, not a file", name)
	}
	return info.Mode().Perm(), nil
}

func (l *local) Put(ctx context.Context, name string, content io.Reader, executable bool) error {
	root, err := l.open(name)
	if err != nil {
		return err
	}
	defer root.Close()
	perm, err := ordinary(root, name)
	if errors.Is(err, fs.ErrNotExist) {
		perm, err = 0o644, root.MkdirAll(path.Dir(name), 0o755)
	}
	if err != nil {
		return err
	} else if executable {
		perm |= perm >> 2 & 0o111 // for whoever may read it
	}
	err = disk.FillIn(root, name, perm, func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return cmp.Or(err, ctx.Err())
	})
	if err != nil {
		return fmt.Errorf("cannot write %.200q: %w", name, err)
	}
	return nil
}
