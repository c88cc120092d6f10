package openclaw

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/coder/websocket"

	"tendril/nodeproto"
)

const (
	// The largest frames that the protocol allows, before and after authentication.
	maxFirstFrame = 64 << 10
	maxFrame      = 25 << 20
	// writeWithin is how long a node may leave its socket full.
	writeWithin = 5 * time.Second
	// byeWithin is how long a farewell may hold up closing a connection.
	byeWithin = 100 * time.Millisecond
)

// request is a frame from a node.
type request struct {
	Type   string          `json:"type"`
	ID     string          `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
}

// object is a JSON object on its way to a node.
type object = map[string]any

// fault is an error in the protocol's form.
type fault struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Details object `json:"details,omitempty"`
}

func (f *fault) Error() string { return f.Message }

func invalid(details object, format string, args ...any) *fault {
	return &fault{Code: "INVALID_REQUEST", Message: fmt.Sprintf(format, args...), Details: details}
}

// asFault takes any other error for a passing one, as the node will.
func asFault(err error) *fault {
	if f, ok := errors.AsType[*fault](err); ok {
		return f
	}
	return &fault{Code: "UNAVAILABLE", Message: err.Error()}
}

// socket carries frames. Only read may not be called concurrently.
type socket struct {
	ws  *websocket.Conn
	raw net.Conn
}

// accept upgrades a request, unless a browser sent it from another origin.
func accept(w http.ResponseWriter, r *http.Request) (*socket, error) {
	taken := &hijacker{ResponseWriter: w}
	ws, err := websocket.Accept(taken, r, nil)
	if err != nil {
		return nil, err
	}
	ws.SetReadLimit(maxFirstFrame)
	return &socket{ws: ws, raw: taken.conn}, nil
}

// hijacker gets between the WebSocket and its connection. Silence is then measured
// in bytes, so a node that is slowly sending a large picture is not taken for frozen.
type hijacker struct {
	http.ResponseWriter
	conn net.Conn
}

func (h *hijacker) Hijack() (_ net.Conn, buffers *bufio.ReadWriter, err error) {
	h.conn, buffers, err = http.NewResponseController(h.ResponseWriter).Hijack()
	return impatient{h.conn}, buffers, err
}

type impatient struct{ net.Conn }

func (c impatient) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(nodeproto.Silence)) // if this fails, so does the read
	return c.Conn.Read(p)
}

// Close does not block, and so skips TLS's farewell too.
func (s *socket) Close() error {
	raw := s.raw
	if secure, ok := raw.(interface{ NetConn() net.Conn }); ok {
		raw = secure.NetConn()
	}
	return raw.Close()
}

func (s *socket) read() (req request, err error) {
	_, frame, err := s.ws.Read(context.Background())
	switch {
	case errors.Is(err, websocket.ErrMessageTooBig):
		return req, fmt.Errorf("the node sent a frame over the limit of %d bytes, or %d before it is admitted", maxFrame, maxFirstFrame)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return req, fmt.Errorf("the node was silent for %v", nodeproto.Silence)
	case errors.Is(err, io.EOF) || websocket.CloseStatus(err) != -1:
		return req, errors.New("the node hung up")
	case err != nil:
		return req, err
	}
	if err := json.Unmarshal(frame, &req); err != nil {
		return req, invalid(nil, "malformed frame: %.200v", err)
	}
	return req, nil
}

// write closes the connection if it fails: half a frame cannot be taken back.
func (s *socket) write(frame object) error {
	text, err := nodeproto.Marshal(frame)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), writeWithin)
	defer cancel()
	if err = s.ws.Write(ctx, websocket.MessageText, text); err != nil {
		_ = s.Close()
	}
	return err
}

func (s *socket) event(name string, payload object) error {
	return s.write(object{"type": "event", "event": name, "payload": payload})
}

func (s *socket) respond(id string, payload object, failure error) error {
	if failure != nil {
		return s.write(object{"type": "res", "id": id, "ok": false, "error": asFault(failure)})
	}
	return s.write(object{"type": "res", "id": id, "ok": true, "payload": payload})
}

// ping reports whether the node, before ctx ended, showed that it has read all
// that was sent so far.
func (s *socket) ping(ctx context.Context) bool {
	answered := make(chan bool, 1)
	go func() {
		// The library closes the connection if a context ends during a write, so ctx stays out of it.
		patience, cancel := context.WithTimeout(context.Background(), nodeproto.Silence)
		defer cancel()
		answered <- s.ws.Ping(patience) == nil
	}()
	select {
	case ok := <-answered:
		return ok
	case <-ctx.Done():
		return false
	}
}

// refuse answers the connect request, if there was one, and hangs up.
func (s *socket) refuse(id string, reason error) {
	if id != "" {
		_ = s.respond(id, nil, reason) // a courtesy
	}
	status := websocket.StatusPolicyViolation
	if asFault(reason).Details["code"] == protocolMismatch {
		status = websocket.StatusProtocolError
	}
	s.hangUp(status, reason)
}

func (s *socket) hangUp(status websocket.StatusCode, reason error) {
	defer time.AfterFunc(byeWithin, func() { _ = s.Close() }).Stop()
	const longest = 123 // what fits a close frame
	text := reason.Error()
	_ = s.ws.Close(status, strings.ToValidUTF8(text[:min(len(text), longest)], "")) // a courtesy
}
