package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"tendril/internal/bom"
)

// MaxText is the size of the largest config, key, certificate or list of sums, in bytes.
const MaxText = 1 << 20

// ErrNotPlain is the error for a folder, a pipe or a device in the place of a file.
var ErrNotPlain = errors.New("it is not a plain file")

// Open opens a plain file to read. [os.Open] would wait for ever on a pipe that nobody writes to.
func Open(path string) (*os.File, error) { return onlyPlain(os.OpenFile, path) }

// OpenIn is [Open] for a name that must not lead out of dir.
func OpenIn(dir, name string) (*os.File, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return onlyPlain(root.OpenFile, name)
}

func onlyPlain(open func(string, int, fs.FileMode) (*os.File, error), path string) (*os.File, error) {
	file, err := open(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		_ = file.Close()
		return nil, &fs.PathError{Op: "open", Path: path, Err: ErrNotPlain}
	}
	return file, nil
}

// ReadFile reads a plain file of up to limit bytes.
func ReadFile(path string, limit int64) ([]byte, error) { return read(Open, path, limit) }

// ReadArgument is [ReadFile] for a path on a command line, which may be a pipe, as with <(...).
func ReadArgument(path string, limit int64) ([]byte, error) { return read(os.Open, path, limit) }

// ReadText reads a small plain file as UTF-8, whichever byte-order mark it was saved with.
func ReadText(path string) ([]byte, error) {
	text, err := ReadFile(path, MaxText)
	return bom.Decode(text), err
}

func read(open func(string) (*os.File, error), path string, limit int64) ([]byte, error) {
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > limit {
		return nil, tooLarge(path, limit)
	}
	return ReadAll(file, path, limit)
}

// ReadAll reads up to limit bytes of a file that is open already.
func ReadAll(file io.Reader, name string, limit int64) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(content)) > limit {
		return nil, tooLarge(name, limit)
	}
	return content, err
}

func tooLarge(name string, limit int64) error {
	return fmt.Errorf("%s is larger than the limit of %d bytes", name, limit)
}
