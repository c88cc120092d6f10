// Package stall cuts connections that stop moving.
package stall

import (
	"crypto/tls"
	"net"
	"time"
)

// Conn is a connection on which each read and write has its own deadline,
// so a slow peer may take as long as it likes but a stuck one may not.
type Conn struct {
	net.Conn
	raw         net.Conn
	read, write time.Duration
}

// Guard wraps conn. Deadlines set on the result are ignored.
func Guard(conn net.Conn, read, write time.Duration) *Conn {
	raw := conn
	if secure, ok := conn.(*tls.Conn); ok {
		raw = secure.NetConn()
	}
	return &Conn{Conn: conn, raw: raw, read: read, write: write}
}

func (c *Conn) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(c.read)) // fails only once closed, as the read will
	return c.Conn.Read(p)
}

// Write closes the connection if it fails: half a message cannot be taken back.
func (c *Conn) Write(p []byte) (n int, err error) {
	const piece = 16 << 10
	for n < len(p) {
		_ = c.SetWriteDeadline(time.Now().Add(c.write))
		wrote, err := c.Conn.Write(p[n:min(n+piece, len(p))])
		if n += wrote; err != nil {
			_ = c.Close()
			return n, err
		}
	}
	return n, nil
}

// SetDeadline does nothing.
func (c *Conn) SetDeadline(time.Time) error { return nil }

// Close skips TLS's farewell, which would wait on a peer that has stopped reading.
func (c *Conn) Close() error { return c.raw.Close() }
