package openclaw

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"github.com/coder/websocket"

	"tendril/hub/proxy"
	"tendril/nodeproto"
)

const (
	// A node hangs up after two promised intervals with no frame. Ticks come more
	// often than that, because the ping sent with each is what shows it to be alive.
	promisedTick = 15 * time.Second
	tickEvery    = nodeproto.Silence / 3
	// maxUnstored is how many events may wait for the disk.
	maxUnstored = 32
)

// session is the connection of an admitted node.
type session struct {
	*socket
	deviceID string
	log      *slog.Logger
	node     *proxy.Node
	offered  []string
	withheld []string // declared since the node was approved

	welcomed chan struct{} // closed once the node can be sent commands
	events   chan request
	waiting  sync.Map // from an invocation's id to its chan result
}

func newSession(sock *socket, deviceID string, log *slog.Logger) *session {
	return &session{socket: sock, deviceID: deviceID, log: log, welcomed: make(chan struct{}), events: make(chan request, maxUnstored)}
}

// serve returns when the connection has ended, as it does with life.
func (s *session) serve(life context.Context) {
	s.ws.SetReadLimit(maxFrame)
	close(s.welcomed)
	var tasks sync.WaitGroup
	defer tasks.Wait()
	tasks.Go(s.keepAlive)
	tasks.Go(s.storeEvents)
	for {
		req, err := s.read()
		if err == nil && req.Type == "req" {
			err = s.answer(req)
		}
		if life.Err() != nil {
			err = errStopping
		}
		if err != nil {
			s.node.Close(err)
			return
		}
	}
}

// keepAlive sends ticks until the node is closed, revoked or replaced, and then hangs
// up. A stock node stops whatever it is running when its connection ends.
func (s *session) keepAlive() {
	ctx := s.node.Context()
	for {
		select {
		case <-time.After(tickEvery):
			go func() {
				if s.event("tick", object{"ts": time.Now().UnixMilli()}) == nil {
					s.ping(ctx)
				}
			}()
		case <-ctx.Done():
			s.hangUp(websocket.StatusPolicyViolation, context.Cause(ctx))
			return
		}
	}
}

func (s *session) answer(req request) error {
	switch req.Method {
	case "node.invoke.result":
		return s.respond(req.ID, object{"ok": true}, s.deliver(req.Params))
	case "node.invoke.progress":
		return s.respond(req.ID, object{"ok": true}, nil)
	case "skills.bins":
		// A node may run the programs listed here without asking its own user.
		return s.respond(req.ID, object{"bins": []string{}}, nil)
	case "node.event":
		return s.queueEvent(req)
	default:
		// These exact words tell the node not to try again.
		return s.respond(req.ID, nil, invalid(nil, "unknown method: %.200s", req.Method))
	}
}

// content is how results and events carry their data: as JSON, or as a string of it.
type content struct {
	Payload     json.RawMessage
	PayloadJSON string
}

func (c content) data() []byte {
	if c.PayloadJSON != "" {
		return []byte(c.PayloadJSON)
	}
	return c.Payload
}
