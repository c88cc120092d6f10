// Package companion makes a phone a node. It serves a web app, and the WebSocket on
// which that app proves its key and runs commands; wire.go has the conversation.
// Package proxy is the guard. The key opens this socket and nothing else.
package companion

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"github.com/coder/websocket"

	"tendril/hub/fleet"
	"tendril/hub/httpx"
	"tendril/hub/proxy"
	"tendril/nodeproto"
)

// Path is where the app is served. An invite may follow it as the fragment.
const Path = "/companion/"

// lobbySize is how many connections may be waiting to be admitted.
const lobbySize = 256

var errStopping = errors.New("the hub is stopping")

// Server is safe for concurrent use.
type Server struct {
	fleet *fleet.Fleet
	host  *proxy.Host
	// origins are those that count as the hub's own, besides the one that a request names.
	origins  []string
	lobby    fleet.Lobby
	sessions sync.Map // from a node's name to its *session
	life     context.Context
	stop     context.CancelCauseFunc
	// serving is held for reading by each connection, so that Close can wait for all.
	serving sync.RWMutex
}

// New returns a server whose phones host stands in for. publicURL is the origin of a
// reverse proxy, or empty. No node may have connected yet.
func New(nodes *fleet.Fleet, host *proxy.Host, publicURL string) *Server {
	s := &Server{fleet: nodes, host: host, lobby: fleet.Lobby{Size: lobbySize}}
	if publicURL != "" {
		s.origins = []string{publicURL}
	}
	s.life, s.stop = context.WithCancelCause(context.Background())
	nodes.Watch(func(name string) {
		if found, ok := s.sessions.Load(name); ok {
			found.(*session).restate()
		}
	})
	return s
}

// Mount serves the app and its socket under [Path].
func (s *Server) Mount(mux *http.ServeMux) {
	mountPages(mux)
	mux.HandleFunc("GET "+Path+"socket", s.serveSocket)
}

// Close ends every connection, which an [http.Server] does not do for WebSockets.
func (s *Server) Close() {
	s.stop(errStopping)
	s.serving.Lock()
	defer s.serving.Unlock()
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	s.serving.RLock()
	defer s.serving.RUnlock()
	// Accept refuses any origin but the hub's own, though not the lack of one.
	if r.Header.Get("Origin") == "" {
		httpx.Fail(w, nodeproto.Refuse(nodeproto.CodeDenied, "this socket is for the page at %s", Path))
		return
	}
	ws, err := websocket.Accept(w, r, &websocket.AcceptOptions{OriginPatterns: s.origins})
	if err != nil {
		return // it has answered
	}
	defer ws.CloseNow() //nolint:errcheck // it may be closed already
	phone, err := s.admit(ws, r.RemoteAddr)
	if err != nil {
		// Anyone can cause this as often as they like, so it stays out of the usual log.
		s.fleet.Log.Debug("refused a phone", "address", r.RemoteAddr, "error", err)
		return
	}
	s.sessions.Store(phone.node.Name(), phone)
	defer s.sessions.CompareAndDelete(phone.node.Name(), phone)
	phone.serve(s.life)
}
