package rig

import (
	"bytes"
	"net"
	"path/filepath"
	"sync/atomic"
)

// Manager stands in for systemd, and counts what a process tells it.
type Manager struct {
	t          T
	ready, fed atomic.Int64
}

// Manage gives the process a service manager with a watchdog, from its next start.
func (p *Process) Manage() *Manager {
	socket, err := net.ListenPacket("unixgram", filepath.Join(p.t.TempDir(), "s"))
	Check(p.t, err)
	p.t.Cleanup(func() { _ = socket.Close() })
	p.Env = append(p.Env, "NOTIFY_SOCKET="+socket.LocalAddr().String(), "WATCHDOG_USEC=200000", "WATCHDOG_PID=1")
	m := &Manager{t: p.t}
	go func() {
		for message := make([]byte, 256); ; {
			switch n, _, err := socket.ReadFrom(message); {
			case err != nil:
				return
			case bytes.HasPrefix(message[:n], []byte("READY=1")):
				m.ready.Add(1)
			case bytes.HasPrefix(message[:n], []byte("WATCHDOG=1")):
				m.fed.Add(1)
			}
		}
	}()
	return m
}

// AwaitReady waits until the process has said so many times that it is ready.
func (m *Manager) AwaitReady(times int64) {
	m.t.Helper()
	Await(m.t, "the service to be ready", func() bool { return m.ready.Load() >= times })
}

// AwaitFed waits until the watchdog is next fed.
func (m *Manager) AwaitFed() {
	m.t.Helper()
	before := m.fed.Load()
	Await(m.t, "the watchdog to be fed", func() bool { return m.fed.Load() > before })
}
