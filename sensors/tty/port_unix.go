//go:build unix

package tty

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"
)

// writeWithin bounds a write to a port that takes nothing more.
const writeWithin = time.Second

// Port is an open port. Closing it ends a Read that is waiting.
//
// The serial library only sets the line up. Its own descriptor would be inherited
// by every program that the node starts, and its writes can block for ever.
type Port struct{ *os.File }

// Open locks the port before it changes or reads anything.
func (s Settings) Open() (*Port, error) {
	file, err := os.OpenFile(s.Port, os.O_RDWR|syscall.O_NOCTTY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, syscall.EBUSY) {
		return nil, fmt.Errorf("%s: %w", s.Port, ErrBusy)
	} else if err != nil {
		return nil, err
	}
	p := &Port{file}
	err = p.control(func(fd int) error { return syscall.Flock(fd, syscall.LOCK_EX|syscall.LOCK_NB) })
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = ErrBusy
	} else if err == nil {
		err = s.configure()
	}
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", s.Port, err)
	}
	return p, nil
}

// Hold reserves the port for a library that opens it by name.
func (s Settings) Hold() (io.Closer, error) {
	port, err := s.Open()
	if err != nil {
		return nil, err
	}
	return port, nil
}

func (s Settings) configure() error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	port, err := s.open()
	if err != nil {
		return err
	}
	return port.Close()
}

func (p *Port) Write(data []byte) (int, error) {
	_ = p.SetWriteDeadline(time.Now().Add(writeWithin)) // a closed port fails below too
	return p.File.Write(data)
}

// Pending reads what has already arrived, and never waits. A broken port has nothing.
func (p *Port) Pending(into []byte) (n int) {
	_ = p.control(func(fd int) (err error) {
		n, err = syscall.Read(fd, into)
		return err
	})
	return max(n, 0)
}

// control avoids File.Fd, which would make the file block.
func (p *Port) control(use func(fd int) error) (result error) {
	raw, err := p.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { result = use(int(fd)) })
	}
	return errors.Join(err, result)
}
