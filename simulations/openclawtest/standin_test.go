package openclawtest

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"tendril/hub/api"
	"tendril/hub/calls"
	"tendril/nodeproto"
	"tendril/simulations/rig"
)

type object = map[string]any

// frame is anything that the hub sends.
type frame struct {
	Type, ID, Event string
	OK              bool
	Payload         object
	Error           struct {
		Code, Message string
		Details       object
	}
}

// standIn is an OpenClaw node that a test steers frame by frame.
type standIn struct {
	t        *testing.T
	hub      *rig.Hub
	key      ed25519.PrivateKey
	name     string
	commands []string
}

func newStandIn(t *testing.T, hub *rig.Hub, name string, commands ...string) *standIn {
	_, key, _ := ed25519.GenerateKey(nil)
	return &standIn{t: t, hub: hub, key: key, name: name, commands: commands}
}

func (s *standIn) id() string {
	return fmt.Sprintf("%x", sha256.Sum256(s.key.Public().(ed25519.PublicKey)))
}

// wire is one connection.
type wire struct {
	*standIn
	*websocket.Conn
	nonce string
	ts    int64
}

func dial(t *testing.T, hub *rig.Hub, header http.Header) (*websocket.Conn, error) {
	conn, _, err := websocket.Dial(t.Context(), hub.URL, &websocket.DialOptions{HTTPHeader: header}) //nolint:bodyclose // the library does
	if err == nil {
		t.Cleanup(func() { _ = conn.CloseNow() })
	}
	return conn, err
}

// open reads the challenge.
func (s *standIn) open() *wire {
	s.t.Helper()
	conn, err := dial(s.t, s.hub, nil)
	rig.Check(s.t, err)
	w := &wire{standIn: s, Conn: conn}
	challenge := w.event("connect.challenge")
	w.nonce, w.ts = challenge["nonce"].(string), int64(challenge["ts"].(float64))
	return w
}

// params are those of an honest connect request, with a proof of the given version.
func (w *wire) params(version string) object {
	text := fmt.Sprintf("%s|%s|node-host|node|node||%d|unused|%s", version, w.id(), w.ts, w.nonce)
	if version == "v3" {
		text += "|ios 18.4|iphone"
	}
	encode := base64.RawURLEncoding.EncodeToString
	return object{
		"minProtocol": 4, "maxProtocol": 4, "role": "node", "scopes": []string{}, "commands": w.commands, "auth": object{"deviceToken": "unused"},
		"client": object{"id": "node-host", "mode": "node", "version": "2026.9.6", "platform": " iOS 18.4", "deviceFamily": "iPhone", "displayName": w.name},
		"device": object{
			"id": w.id(), "publicKey": encode(w.key.Public().(ed25519.PublicKey)), "nonce": w.nonce, "signedAt": w.ts,
			"signature": encode(ed25519.Sign(w.key, []byte(text))),
		},
	}
}

func (s *standIn) knock() (*wire, frame) {
	s.t.Helper()
	w := s.open()
	return w, w.request("connect", w.params("v3"))
}

func (s *standIn) connect() *wire {
	s.t.Helper()
	w, answer := s.knock()
	if answer.Payload["type"] != "hello-ok" {
		s.t.Fatalf("connect = %+v", answer)
	}
	return w
}

// pair returns the connection of a node that has been approved.
func (s *standIn) pair() *wire {
	s.t.Helper()
	s.knock()
	rig.Do(s.hub, api.ApproveNode, api.Named{Node: s.id()[:12]})
	return s.connect()
}

// next returns the next frame but for ticks. The stand-in answers pings only while it is in here.
func (w *wire) next() (f frame, err error) {
	ctx, cancel := context.WithTimeout(w.t.Context(), rig.Patience)
	defer cancel()
	for {
		f = frame{}
		if err := wsjson.Read(ctx, w.Conn, &f); err != nil || f.Event != "tick" {
			return f, err
		}
	}
}

func (w *wire) event(name string) object {
	w.t.Helper()
	f, err := w.next()
	if err != nil || f.Event != name {
		w.t.Fatalf("got %+v, %v; want the event %s", f, err, name)
	}
	return f.Payload
}

func (w *wire) request(method string, params object) frame {
	w.t.Helper()
	id := rand.Text()
	rig.Check(w.t, wsjson.Write(w.t.Context(), w.Conn, object{"type": "req", "id": id, "method": method, "params": params}))
	f, err := w.next()
	if err != nil || f.ID != id {
		w.t.Fatalf("got %+v, %v; want the response to %s", f, err, method)
	}
	return f
}

func (w *wire) wantClosed(status websocket.StatusCode, words string) {
	w.t.Helper()
	if f, err := w.next(); websocket.CloseStatus(err) != status || !strings.Contains(err.Error(), words) {
		w.t.Errorf("got %+v, %v; want it closed with %d and %q", f, err, status, words)
	}
}

// call starts a person's confirmed call, and returns the function that waits for its end.
func (s *standIn) call(command string, args nodeproto.Args) func() calls.Result {
	done := make(chan calls.Result, 1)
	go func() { done <- s.hub.Client.Call(s.t.Context(), s.name, command, args, true) }()
	return func() calls.Result { return <-done }
}

// exchange has the node answer a call with result, and returns the parameters that it was sent.
func (w *wire) exchange(command string, args nodeproto.Args, result object) (string, calls.Result) {
	w.t.Helper()
	wait := w.call(command, args)
	invocation := w.event("node.invoke.request")
	if invocation["command"] != command || invocation["nodeId"] != w.id() {
		w.t.Fatalf("invocation = %v", invocation)
	}
	result["id"], result["nodeId"] = invocation["id"], w.id()
	if answer := w.request("node.invoke.result", result); !answer.OK {
		w.t.Fatalf("the result was refused: %+v", answer)
	}
	return invocation["paramsJSON"].(string), wait()
}

func success(payload object) object {
	text, _ := json.Marshal(payload)
	return object{"ok": true, "payloadJSON": string(text)}
}

func wantError(t *testing.T, result calls.Result, code nodeproto.Code, outcome nodeproto.Outcome, words string) {
	t.Helper()
	if e := result.Error; e == nil || e.Code != code || e.Outcome != outcome || !strings.Contains(e.Message, words) {
		t.Errorf("got %#v (%s); want %s, %s and %q", e, result.Data, code, outcome, words)
	}
}

func startHub(t *testing.T, config string) *rig.Hub {
	t.Helper()
	t.Parallel()
	return rig.StartHub(t, config)
}
