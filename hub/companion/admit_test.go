package companion

import (
	"strings"
	"testing"

	"github.com/coder/websocket"

	"tendril/internal/keys"
	"tendril/nodeproto"
)

func TestAnInviteAdmitsOneKey(t *testing.T) {
	s, key := newSite(t), keys.New()
	joining := object{"name": "phone", "invite": s.invite(false)}
	// The second is a page that never heard the answer, and the third one that did.
	var previous *page
	for _, more := range []object{joining, joining, nil} {
		p := s.open()
		p.send(hello(key, p.challenge, more))
		if name := p.await("state").Name; name != "phone" {
			t.Fatalf("admitted as %q", name)
		}
		if previous != nil {
			previous.wantBye(nodeproto.CodeConflict, "newer connection")
		}
		previous = p
	}
	if commands := must(s.fleet.Get("phone")).Commands; len(commands) > 0 {
		t.Errorf("a new phone offers %v", commands)
	}

	joining["name"] = "other"
	p := s.open()
	p.send(hello(keys.New(), p.challenge, joining))
	p.wantBye(nodeproto.CodeBadInvite, "already used")

	if err := s.fleet.Revoke("test", "phone"); err != nil {
		t.Fatal(err)
	}
	previous.wantBye(nodeproto.CodeUnauthorized, "revoked")
	p = s.open()
	p.send(hello(key, p.challenge, joining))
	p.wantBye(nodeproto.CodeBadInvite, "already used")
}

func TestAHelloIsGoodOnOneConnection(t *testing.T) {
	s := newSite(t)
	first := s.open()
	recorded := hello(keys.New(), first.challenge, object{"name": "phone", "invite": s.invite(false)})
	first.send(recorded)
	first.await("state")

	replay := s.open()
	replay.send(recorded)
	replay.wantBye(nodeproto.CodeBadRequest, "signature")
	if !must(s.fleet.Get("phone")).Online {
		t.Error("the replay took the phone offline")
	}
}

func TestABadHelloLeavesTheInviteGood(t *testing.T) {
	s := newSite(t)
	invite := s.invite(true)
	for _, c := range []struct {
		field string
		value any
		code  nodeproto.Code
		words string
	}{
		{"key", keys.Public(keys.New()), nodeproto.CodeBadRequest, "signature"},
		{"key", []byte("junk"), nodeproto.CodeBadRequest, "signature"},
		{"signature", make([]byte, 64), nodeproto.CodeBadRequest, "signature"},
		{"signature", nil, nodeproto.CodeBadRequest, "signature"},
		{"type", "offer", nodeproto.CodeBadRequest, "starts with a hello"},
		{"version", version + 1, nodeproto.CodeVersion, "reload"},
		{"name", 7, nodeproto.CodeBadRequest, "malformed"},
		{"name", "", nodeproto.CodeBadRequest, "name"},
		{"name", "<img src=x>", nodeproto.CodeBadRequest, "name"},
		{"name", "../hub", nodeproto.CodeBadRequest, "name"},
		{"name", strings.Repeat("n", 65), nodeproto.CodeBadRequest, "name"},
		{"platform", "\x1b[2J", nodeproto.CodeBadRequest, "platform"},
		{"abilities", []string{"system.run"}, nodeproto.CodeBadRequest, "no ability"},
		{"invite", "", nodeproto.CodeUnauthorized, "needs a new invite"},
		{"invite", invite[:len(invite)-3], nodeproto.CodeBadInvite, "cut short"},
		{"name", "phone", nodeproto.CodePending, "approve phone"}, // at last, a good one
	} {
		p := s.open()
		m := hello(keys.New(), p.challenge, object{"name": "phone", "invite": invite})
		m[c.field] = c.value
		p.send(m)
		p.wantBye(c.code, c.words)
	}
}

func TestOnlyTheHubsOwnPagesConnect(t *testing.T) {
	s := newSite(t)
	for origin, want := range map[string]bool{
		s.url: true, publicURL: true,
		"": false, "null": false, "https://example.com": false, "http://hub.example.com": false, publicURL + ":8443": false, "http://127.0.0.1:1": false,
	} {
		if _, err := s.dial(origin); (err == nil) != want || err != nil && !strings.Contains(err.Error(), "403") {
			t.Errorf("from %q: %v; want admitted = %t", origin, err, want)
		}
	}
}

func TestAStrangersFrameIsSmall(t *testing.T) {
	p := newSite(t).open()
	p.send(hello(keys.New(), p.challenge, object{"name": "phone", "invite": p.invite(false), "padding": strings.Repeat(" ", maxHello)}))
	if _, _, err := p.ws.Read(p.ctx); websocket.CloseStatus(err) != websocket.StatusMessageTooBig {
		t.Errorf("got %v, want the frame refused as too big", err)
	}
}

func TestIdleStrangersCannotLockAPhoneOut(t *testing.T) {
	s := newSite(t)
	oldest := s.open()
	for range lobbySize {
		s.open()
	}
	oldest.send(hello(keys.New(), oldest.challenge, object{"name": "late", "invite": s.invite(false)}))
	if _, body, err := oldest.ws.Read(s.ctx); err == nil && strings.Contains(string(body), "state") {
		t.Error("the oldest stranger kept its place in a full lobby")
	}
	s.joined()
}
