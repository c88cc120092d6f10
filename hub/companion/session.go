package companion

import (
	"context"
	"encoding/binary"
	"sync"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/time/rate"

	"tendril/hub/fleet"
	"tendril/hub/proxy"
	"tendril/internal/bootclock"
	"tendril/nodeproto"
)

const (
	// beat is the longest time between states, whose answers show the page to be alive.
	beat = nodeproto.Silence / 3
	// maxUnsent is how many frames may wait for the socket. Whoever has one more waits too.
	maxUnsent = 64
	// byeWithin is how long a page that has stopped reading may hold up the end.
	byeWithin = time.Second
	// A page may send this many offers at once and then each second. Each may be a write to disk.
	offerBurst, offerRate = 50, 5
)

// session is the connection of an admitted phone.
type session struct {
	ws       *websocket.Conn
	fleet    *fleet.Fleet
	node     *proxy.Node
	platform string
	unsent   chan frame
	stale    chan struct{} // holds a token if the state is due
	offers   *rate.Limiter

	mu     sync.Mutex
	on     []string
	hidden bool
	// offset is the page's clock less the hub's. Time in transit lowers it, which makes
	// a deadline early and never late.
	offset nodeproto.Clock
	lastID uint32
	calls  map[uint32]*call
}

func newSession(ws *websocket.Conn, nodes *fleet.Fleet, hello fromPage) *session {
	return &session{
		ws: ws, fleet: nodes, platform: hello.Platform, on: hello.Abilities, hidden: hello.Hidden, offset: hello.Clock - bootclock.Now(),
		unsent: make(chan frame, maxUnsent), stale: make(chan struct{}, 1), offers: rate.NewLimiter(offerRate, offerBurst), calls: map[uint32]*call{},
	}
}

// serve returns when the connection has ended, as it does with life.
func (s *session) serve(life context.Context) {
	s.ws.SetReadLimit(maxFrame)
	open, hangUp := context.WithCancel(context.Background())
	defer context.AfterFunc(life, func() { s.node.Close(context.Cause(life)) })()
	context.AfterFunc(s.node.Context(), func() { time.AfterFunc(byeWithin, hangUp) })

	var listening sync.WaitGroup
	listening.Go(func() { s.node.Close(s.listen(open)) })
	s.node.Close(s.talk(open))
	sayBye(open, s.ws, context.Cause(s.node.Context()))
	hangUp()
	listening.Wait()
}

// restate has the state sent again soon. It does not block.
func (s *session) restate() {
	select {
	case s.stale <- struct{}{}:
	default:
	}
}

// talk writes until the node is closed, revoked or replaced.
func (s *session) talk(open context.Context) error {
	beats := time.NewTicker(beat)
	defer beats.Stop()
	for next := s.state(); ; {
		if err := write(open, s.ws, next); err != nil {
			return err
		}
		select {
		case next = <-s.unsent:
		case <-s.stale:
			next = s.state()
		case <-beats.C:
			next = s.state()
		case <-s.node.Context().Done():
			return context.Cause(s.node.Context())
		}
	}
}

func (s *session) state() frame {
	seen, _ := s.fleet.Get(s.node.Name()) // if it has been revoked, a bye follows
	return toPage{Type: "state", Name: s.node.Name(), Halted: seen.Halted}.frame()
}

// send reports whether f was queued before ctx ended.
func (s *session) send(ctx context.Context, f frame) bool {
	select {
	case s.unsent <- f:
		return true
	case <-ctx.Done():
		return false
	}
}

func (s *session) listen(open context.Context) error {
	for {
		f, err := read(open, s.ws)
		if err == nil {
			err = s.receive(f)
		}
		if err != nil {
			return err
		}
	}
}

func (s *session) receive(f frame) error {
	if f.kind == websocket.MessageBinary {
		if len(f.body) <= idSize {
			return nodeproto.Refuse(nodeproto.CodeBadRequest, "a binary frame needs a call's id and some content")
		}
		if c := s.find(binary.BigEndian.Uint32(f.body)); c != nil {
			c.take(f.body[idSize:])
		}
		return nil
	}
	m, err := f.message()
	if err != nil {
		return err
	}
	switch m.Type {
	case "clock":
		s.mu.Lock()
		defer s.mu.Unlock()
		s.offset = m.Clock - bootclock.Now()
	case "offer":
		return s.offer(m)
	case "readings":
		return s.report(m.Values)
	case "result":
		if c := s.find(m.ID); c != nil {
			c.end(m)
		}
	}
	return nil
}

func (s *session) offer(m fromPage) error {
	if !s.offers.Allow() {
		return nodeproto.Refuse(nodeproto.CodeBusy, "the phone changes its abilities more than %d times a second", offerRate)
	}
	manifest, err := manifestOf(s.platform, m.Abilities)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.on, s.hidden = m.Abilities, m.Hidden
	s.mu.Unlock()
	return s.node.Offer(manifest)
}

func (s *session) report(values map[string]any) error {
	for name, value := range values {
		// Only this goroutine writes s.on, so it may read it unlocked.
		if err := checkReading(s.on, name, value); err != nil {
			return err
		}
	}
	// A full disk is no reason to lose the camera.
	if err := s.node.Report(values); err != nil {
		s.fleet.Log.Debug("dropped a phone's readings", "node", s.node.Name(), "error", err)
	}
	return nil
}
