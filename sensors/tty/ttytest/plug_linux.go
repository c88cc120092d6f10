package ttytest

import (
	"errors"
	"os"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// Cable is the instrument's end of a port.
type Cable struct {
	*os.File
	port *os.File
	path string
}

// Plug makes a port appear at path, as a link like those in /dev/serial/by-id.
func Plug(t testing.TB, path string) *Cable {
	t.Helper()
	far, port, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer far.Close()
	// Only a file that does not block can be closed while it is being read.
	fd, err := unix.FcntlInt(far.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	_, rawErr := term.MakeRaw(int(port.Fd()))
	if err = errors.Join(err, rawErr, syscall.SetNonblock(fd, true), os.Symlink(port.Name(), path)); err != nil {
		t.Fatal(err)
	}
	c := &Cable{os.NewFile(uintptr(fd), path), port, path}
	t.Cleanup(c.Unplug)
	return c
}

// Unplug removes the port, and hangs up on whoever has it open.
func (c *Cable) Unplug() {
	if c.port.Close() == nil {
		os.Remove(c.path)
		c.Close()
	}
}

// Settings returns how the port has been set up.
func (c *Cable) Settings() (*unix.Termios, error) {
	return unix.IoctlGetTermios(int(c.port.Fd()), unix.TCGETS)
}
