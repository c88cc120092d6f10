package tty

import (
	"fmt"
	"io"

	"go.bug.st/serial"
)

// Port is an open port. Closing it ends a Read that is waiting.
type Port struct{ serial.Port }

// Open needs no lock: Windows gives a port to one program at a time.
func (s Settings) Open() (*Port, error) {
	port, err := s.open()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Port, err)
	}
	return &Port{port}, nil
}

// Hold finds the port free for a library that opens it by name.
func (s Settings) Hold() (io.Closer, error) {
	port, err := s.Open()
	if err != nil {
		return nil, err
	}
	return io.NopCloser(nil), port.Close()
}

// Pending reads what has already arrived, and never waits. A broken port has nothing.
func (p *Port) Pending(into []byte) int {
	_ = p.SetReadTimeout(0)
	n, _ := p.Read(into)
	_ = p.SetReadTimeout(serial.NoTimeout)
	return n
}
