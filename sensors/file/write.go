package file

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"tendril/internal/disk"
	"tendril/nodeproto"
)

// maxPadded is the size up to which a file is taken to hold an earlier level.
// Sysfs, which rejects padding, claims a whole page for every attribute.
const maxPadded = 512

// Set ignores the context: the write that makes an output safe must not be lost
// to the cancellation that called for it.
func (d *device) Set(_ context.Context, level nodeproto.Level) error {
	text, err := d.format.Print(level)
	if err != nil {
		return nodeproto.Refuse(nodeproto.CodeBadArgs, "%s: %v", d.path, err)
	}
	text += "\n"
	d.writing.Lock()
	defer d.writing.Unlock()
	f, err := d.open(os.O_WRONLY)
	switch {
	case errors.Is(err, fs.ErrNotExist) && d.creatable():
		err = disk.WriteFile(d.path, []byte(text), 0o644)
	case err != nil:
		return nodeproto.Refuse(nodeproto.CodeUnavailable, "%v", err)
	default:
		err = errors.Join(overwrite(f, text), f.Close())
	}
	if err != nil {
		return nodeproto.Fail(nodeproto.CodeUnavailable, "cannot set %s: %v", d.path, err)
	}
	return nil
}

// creatable is false where a missing file means missing hardware, which a new
// file would hide: for a dangling link, and in the kernel's own folders.
func (d *device) creatable() bool {
	_, err := os.Lstat(d.path)
	in := func(dir string) bool { return strings.HasPrefix(d.path, dir) }
	return err != nil && !in("/sys/") && !in("/proc/") && (!in("/dev/") || in("/dev/shm/"))
}

// overwrite writes first and trims afterwards, so it needs no free block and the
// file is never empty. Padding covers the tail of a longer level until the trim.
func overwrite(f *os.File, text string) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	excess := info.Size() - int64(len(text))
	trim := excess > 0 && info.Mode().IsRegular()
	padded := text
	if trim && info.Size() <= maxPadded {
		padded += strings.Repeat("\n", int(excess))
	}
	if _, err := f.WriteString(padded); err != nil || !trim {
		return err
	}
	return f.Truncate(int64(len(text)))
}
