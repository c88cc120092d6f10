package openclawtest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"tendril/hub/api"
	"tendril/hub/fleet"
	"tendril/nodeproto"
	"tendril/simulations/rig"
)

func pending(hub *rig.Hub) []fleet.Node { return rig.Do(hub, api.ListPending, api.None{}) }

func TestOneApprovalAdmitsANodeForGood(t *testing.T) {
	hub := startHub(t, "")
	node := newStandIn(t, hub, "phone", "system.which", "not a name")
	w, answer := node.knock()
	if e := answer.Error; e.Code != "NOT_PAIRED" || e.Details["code"] != "PAIRING_REQUIRED" || e.Details["pauseReconnect"] != false {
		t.Errorf("answer = %+v", answer)
	}
	w.wantClosed(websocket.StatusPolicyViolation, "tendril nodes approve "+node.id()[:12])
	hub.CLI("nodes", "pending").Exits(0, node.id()[:12], "phone", "127.0.0.1:", "ios-18.4", "system.which")
	hub.CLI("call", "phone", "system.which", "bins=sh").Exits(1, "unknown node")

	hub.CLI("nodes", "approve", "phone").OK()
	w, answer = node.knock()
	if answer.Payload["protocol"] != 4.0 || strings.Contains(fmt.Sprint(answer), hub.Token()) {
		t.Errorf("answer = %+v", answer)
	}

	hub.Stop()
	if _, err := w.next(); err == nil {
		t.Error("the connection outlived the hub")
	}
	hub.Start()
	w = node.open()
	older := w.params("v2")
	older["minProtocol"], older["maxProtocol"] = 3, 3
	if answer := w.request("connect", older); answer.Payload["protocol"] != 3.0 {
		t.Fatalf("answer = %+v", answer)
	}
	params, result := w.exchange("system.which", nodeproto.Args{"bins": "sh"}, object{"ok": true, "payload": object{"bins": object{"sh": "/bin/sh"}}})
	if params != `{"bins":["sh"]}` || string(result.Data) != `{"bins":{"sh":"/bin/sh"}}` {
		t.Errorf("sent %s and got %+v", params, result)
	}
}

func TestBadHandshakesAreRefusedEvenFromAnApprovedKey(t *testing.T) {
	hub := startHub(t, "")
	node := newStandIn(t, hub, "phone")
	honest := node.pair()
	device := func(key string, value any) func(*wire, object) {
		return func(_ *wire, p object) { p["device"].(object)[key] = value }
	}
	for want, spoil := range map[string]func(*wire, object){
		"DEVICE_AUTH_SIGNATURE_INVALID":  func(_ *wire, p object) { p["client"].(object)["platform"] = "linux" },
		"DEVICE_AUTH_NONCE_MISMATCH":     func(_ *wire, p object) { p["device"] = honest.params("v3")["device"] },
		"DEVICE_AUTH_NONCE_REQUIRED":     device("nonce", ""),
		"DEVICE_AUTH_PUBLIC_KEY_INVALID": device("publicKey", "AAAA"),
		"DEVICE_AUTH_DEVICE_ID_MISMATCH": device("id", newStandIn(t, hub, "").id()),
		"DEVICE_AUTH_SIGNATURE_EXPIRED":  func(w *wire, p object) { w.ts -= 600_000; p["device"] = w.params("v3")["device"] },
		"DEVICE_IDENTITY_REQUIRED":       func(_ *wire, p object) { p["device"], p["auth"] = nil, object{"token": hub.Token()} },
		"signature does not match":       device("signature", "?"),
		"only the node role":             func(_ *wire, p object) { p["role"] = "operator" },
		"invalid connect params":         func(_ *wire, p object) { p["commands"] = 7 },
		"speaks 1 to 2":                  func(_ *wire, p object) { p["minProtocol"], p["maxProtocol"] = 1, 2 },
		"speaks 5 to 6":                  func(_ *wire, p object) { p["minProtocol"], p["maxProtocol"] = 5, 6 },
	} {
		w := node.open()
		params := w.params("v3")
		spoil(w, params)
		answer := w.request("connect", params)
		if answer.OK || !strings.Contains(fmt.Sprint(answer.Error), want) {
			t.Errorf("want %s, got %+v", want, answer)
		}
		if answer.Error.Details["expectedProtocol"] == 4.0 {
			w.wantClosed(websocket.StatusProtocolError, want)
		} else {
			w.wantClosed(websocket.StatusPolicyViolation, "")
		}
	}

	w := node.open()
	w.request("node.event", nil)
	w.wantClosed(websocket.StatusPolicyViolation, "first frame")
	w = node.open()
	rig.Check(t, w.Write(t.Context(), websocket.MessageText, []byte("{")))
	w.wantClosed(websocket.StatusPolicyViolation, "malformed")
	if _, err := dial(t, hub, http.Header{"Origin": {"https://example.com"}}); err == nil || !strings.Contains(err.Error(), "403") {
		t.Errorf("a page of another origin got %v", err)
	}
	if !honest.request("skills.bins", nil).OK || len(pending(hub)) != 0 {
		t.Error("the refused connections left a mark")
	}
}

func TestFrameLimits(t *testing.T) {
	hub := startHub(t, "")
	node := newStandIn(t, hub, "phone")
	w := node.open()
	_ = w.Write(t.Context(), websocket.MessageText, make([]byte, 64<<10+2)) // the hub may hang up first
	w.wantClosed(websocket.StatusMessageTooBig, "")

	w = node.pair()
	if answer := w.request("node.skills.update", object{"skills": strings.Repeat("x", 24<<20)}); answer.Error.Code != "INVALID_REQUEST" || answer.Error.Message != "unknown method: node.skills.update" {
		t.Errorf("answer = %+v", answer)
	}
	_ = w.Write(t.Context(), websocket.MessageText, make([]byte, 25<<20+2))
	hub.AwaitOnline("phone", false)
	hub.CLI("nodes", "describe", "phone").Exits(0, "over the limit")
}

func TestSilenceEndsAConnection(t *testing.T) {
	hub := startHub(t, "")
	mute := newStandIn(t, hub, "mute").open()
	healthy := newStandIn(t, hub, "healthy").pair()
	ticks := make(chan []byte, 100)
	go func() {
		for {
			_, text, err := healthy.Read(t.Context())
			if err != nil {
				return
			}
			ticks <- text
		}
	}()
	frozen := newStandIn(t, hub, "frozen", "sms.send").pair()

	wantError(t, frozen.call("sms.send", nil)(), nodeproto.CodeExpired, nodeproto.NotRun, "was not sent")
	hub.AwaitOnline("frozen", false)
	hub.CLI("nodes", "describe", "frozen").Exits(0, "silent")
	if f, err := frozen.next(); err == nil {
		t.Errorf("on waking it found %+v", f)
	}
	if _, err := mute.next(); err == nil || strings.Contains(err.Error(), "deadline") {
		t.Errorf("a connection that never said connect got %v", err)
	}
	if !hub.Node("healthy").Online || len(ticks) == 0 || !strings.Contains(string(<-ticks), `"tick"`) {
		t.Error("an idle node was dropped, or got no ticks")
	}
}

func TestAFloodOfStrangersHarmsNobody(t *testing.T) {
	hub := startHub(t, "")
	member := newStandIn(t, hub, "member").pair()
	early := newStandIn(t, hub, "early")
	early.knock()
	for range 2 * fleet.MaxStrangers {
		w, _ := newStandIn(t, hub, "pi").knock()
		_ = w.CloseNow()
		member.request("skills.bins", nil)
	}
	for range 600 {
		early.open() // and then says nothing
	}
	if waiting := pending(hub); len(waiting) != fleet.MaxStrangers || waiting[0].Name != "early" {
		t.Errorf("%d are waiting, the first being %+v", len(waiting), waiting[0])
	}
	hub.CLI("nodes", "approve", "pi").Exits(1, "choose by the id")
	hub.StartEdge("pi", "")
	hub.CLI("nodes", "approve", "early").OK()
	early.connect()
	if log := hub.Log(); strings.Count(log, "\n") > 20 {
		t.Errorf("strangers fill the log:\n%s", log)
	}
}

func TestNamesAreMadeValidAndUnique(t *testing.T) {
	hub := startHub(t, "")
	for _, c := range [][2]string{
		{"Zoë’s Mac mini", "zoes-mac-mini"},
		{"ZOES  mac/mini", "zoes-mac-mini-2"},
		{"../../etc/passwd", "etc-passwd"},
		{"\x1b[2J<script>\n#+", "2j-script"},
		{"--yes", "yes"},
		{"厨房", "openclaw"},
		{"", "openclaw-2"},
		{strings.Repeat("a", 9000), strings.Repeat("a", 48)},
	} {
		node := newStandIn(t, hub, c[0])
		node.pair()
		if got := hub.Node(c[1]); got.ID != node.id()[:12] || !got.Online {
			t.Errorf("%.40q is not %s: %+v", c[0], c[1], got)
		}
	}
}

func TestLaterCommandsAreWithheld(t *testing.T) {
	hub := startHub(t, "")
	node := newStandIn(t, hub, "phone", "device.info")
	node.knock()
	node.commands = append(node.commands, "sms.send") // after a person may have looked
	node.pair()
	if got := hub.Node("phone").Commands; !slices.Equal(got, []string{"device.info"}) {
		t.Errorf("commands = %v", got)
	}
	rig.Await(t, "the event", func() bool {
		return strings.Contains(hub.CLI("events", "--name", "commands.withheld").Stdout, "sms.send")
	})
	hub.CLI("nodes", "revoke", "phone").OK()
	node.pair()
	if got := hub.Node("phone").Commands; len(got) != 2 {
		t.Errorf("after a second approval, commands = %v", got)
	}
}

func TestReplaceRevokeAndReject(t *testing.T) {
	hub := startHub(t, "")
	node := newStandIn(t, hub, "phone", "sms.send")
	older := node.pair()
	newer := node.connect()
	older.wantClosed(websocket.StatusPolicyViolation, "newer connection")

	wait := newer.call("sms.send", nil)
	newer.event("node.invoke.request")
	hub.CLI("nodes", "revoke", "phone").OK()
	wantError(t, wait(), nodeproto.CodeOffline, nodeproto.Unknown, "revoked")
	f, err := newer.next()
	if f.Event == "node.invoke.cancel" {
		f, err = newer.next()
	}
	if err == nil {
		t.Errorf("the revoked node got %+v", f)
	}

	if _, answer := node.knock(); answer.Error.Code != "NOT_PAIRED" {
		t.Errorf("answer = %+v", answer)
	}
	hub.CLI("nodes", "reject", "phone").OK()
	if _, answer := node.knock(); answer.Error.Details["pauseReconnect"] != nil || !strings.Contains(answer.Error.Message, "rejected") || len(pending(hub)) != 0 {
		t.Errorf("answer = %+v", answer)
	}
}
