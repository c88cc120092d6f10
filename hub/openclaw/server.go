// Package openclaw lets stock OpenClaw nodes join the fleet. It speaks the node's
// half of OpenClaw's gateway protocol, versions 3 and 4, and leaves the guard to
// package proxy. A node's key is its only credential: no token is asked for or given.
package openclaw

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"tendril/hub/fleet"
	"tendril/hub/proxy"
)

const (
	// connectWithin is how long a connection has to be admitted, however slowly it sends.
	connectWithin = 10 * time.Second
	// lobbySize is how many connections may be waiting for that.
	lobbySize = 512
)

var errStopping = errors.New("the hub is stopping")

// Server is an [http.Handler] for WebSocket requests.
type Server struct {
	fleet *fleet.Fleet
	host  *proxy.Host
	log   *slog.Logger
	lobby fleet.Lobby
	life  context.Context
	stop  context.CancelFunc
	// serving is held for reading by each connection, so that Close can wait for all.
	serving sync.RWMutex
	closed  bool
}

// New returns a server whose nodes host stands in for.
func New(nodes *fleet.Fleet, host *proxy.Host) *Server {
	s := &Server{fleet: nodes, host: host, log: nodes.Log, lobby: fleet.Lobby{Size: lobbySize}}
	s.life, s.stop = context.WithCancel(context.Background())
	return s
}

// Close ends every connection, which an [http.Server] does not do for WebSockets.
func (s *Server) Close() {
	s.stop()
	s.serving.Lock()
	defer s.serving.Unlock()
	s.closed = true
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.serving.RLock()
	defer s.serving.RUnlock()
	if s.closed {
		http.Error(w, errStopping.Error(), http.StatusServiceUnavailable)
		return
	}
	sock, err := accept(w, r)
	if err != nil {
		s.log.Debug("refused a WebSocket", "address", r.RemoteAddr, "error", err)
		return
	}
	defer sock.Close()
	defer context.AfterFunc(s.life, func() { _ = sock.Close() })()

	session, err := s.admit(sock, r.RemoteAddr)
	if err != nil {
		// Anyone can cause this as often as they like, so it stays out of the usual log.
		s.log.Debug("refused an OpenClaw node", "address", r.RemoteAddr, "error", err)
		return
	}
	session.serve(s.life)
}

// admit holds the handshake, and tells the node of any refusal.
func (s *Server) admit(sock *socket, address string) (*session, error) {
	defer s.lobby.Enter(sock)()
	defer time.AfterFunc(connectWithin, func() { _ = sock.Close() }).Stop()

	id, claims, err := challenge(sock)
	var joined *session
	if err == nil {
		joined, err = s.join(sock, claims, address)
	}
	if err != nil {
		sock.refuse(id, err)
		return nil, err
	}
	if err := sock.respond(id, claims.welcome(), nil); err != nil {
		joined.node.Close(err)
		return nil, err
	}
	return joined, nil
}
