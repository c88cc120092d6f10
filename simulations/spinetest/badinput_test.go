package spinetest

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"tendril/hub/calls"
	"tendril/internal/blob"
	"tendril/nodeproto"
	"tendril/simulations/rig"
)

func TestAWrongConfigStopsTheStart(t *testing.T) {
	t.Parallel()
	for config, want := range map[string][]string{
		"listne: {http: ':1'}":                               {"tendril.yaml:1", `"listne"`, `"listen"`},
		"mqtt: {broker: x}":                                  {`unknown key "mqtt"`, "the nearest is"},
		"\nproviders: [{id: a, api: olama}]":                 {"tendril.yaml:2", `"ollama"`},
		"providers: [{id: a, api: openai, contextWindw: 1}]": {`"contextWindw"`, `"contextWindow"`},
		"providers: [{id: a, api: openai, keys: '${NOPE}'}]": {"NOPE is not set"},
		"agents: [{id: main, model: nowhere/x}]":             {`no provider has the id "nowhere"`},
		"agents: [{id: main, tools: {deny: [node_cal]}}]":    {`"node_call"`},
		"agents: [{id: a}, {id: a}]":                         {"another agent"},
	} {
		rig.NewHub(t, t.TempDir(), config).CLI("hub").Exits(1, want...)
	}
	hub := rig.StartHub(t, "")
	hub.CLI("hub").Exits(1, "already using")
	hub.CLI("status").OK()
}

func TestWrongCallsNameTheCause(t *testing.T) {
	s := newSite(t, obedient)
	for line, want := range map[string]string{
		"pj device.info":                           `did you mean "pi"`,
		".. device.info":                           "unknown_node",
		"pi camera.snapp":                          "camera.snap",
		"pi output.set value=1":                    "needs a device; choose from led, fan",
		"pi output.set device=fan":                 `needs the argument "value"`,
		"pi output.set device=fan value=banana":    "not a number",
		"pi output.set device=fan value=NaN":       "not a number",
		"pi output.set device=fan value=1 for=5":   "with a unit",
		"pi output.set device=fan value=1 speed=3": `no argument "speed"`,
		"pi output.set device=fna value=1":         "unknown_device",
		"pi camera.snap maxWidth=wide":             "maxWidth",
	} {
		s.hub.CLI(append([]string{"call"}, strings.Fields(line)...)...).Exits(1, want, "not_run")
	}
	for _, line := range []string{"call pi", "call pi device.info oops", "call pi device.info --args {", "agent", "nodes", "nodes lst", "hlat", "halt a b", "status --wat"} {
		s.hub.CLI(strings.Fields(line)...).Exits(2, "Usage")
	}
	s.wantValue("fan", "0")

	s.hub.Stop()
	wantError(t, rig.JSON[calls.Result](s.hub.CLI("call", "pi", "device.info", "--json").Exits(1, "no hub is running")).Error, nodeproto.CodeOffline, nodeproto.NotRun)
}

func TestWrongBodiesAreRefused(t *testing.T) {
	s := newSite(t, obedient)
	const set, chat = "/api/v1/nodes/pi/commands/output.set", "/v1/chat/completions"
	say := func(text string) string { return `{"messages":[{"role":"user","content":"` + text + `"}]}` }
	for _, c := range []struct {
		path, body string
		status     int
		want       string
	}{
		{set, `{"device":`, http.StatusBadRequest, "JSON object"},
		{set, `[1]`, http.StatusBadRequest, "JSON object"},
		{set, `{"device":"` + strings.Repeat("x", nodeproto.MaxArgs) + `"}`, http.StatusRequestEntityTooLarge, "limit"},
		{set, `{"device":"lock","value":1}`, http.StatusForbidden, `"ok":false`},
		{set, `{"device":"led","value":true}`, http.StatusOK, `"ok":true`},
		{chat, `nonsense`, http.StatusBadRequest, "JSON"},
		{chat, `{"messages":[]}`, http.StatusBadRequest, "role is user"},
		{chat, say(" "), http.StatusBadRequest, "empty"},
		{chat, say(strings.Repeat("x", 300<<10)), http.StatusRequestEntityTooLarge, "limit"},
		{chat, `{"model":"gpt","messages":[{"role":"user","content":"hi"}]}`, http.StatusNotFound, "choose from main"},
		{chat, `{"messages":[{"role":"user","content":[{"type":"input_audio"}]}]}`, http.StatusBadRequest, "input_audio"},
		{chat, `{"user":"../../token","messages":[{"role":"user","content":"hi"}]}`, http.StatusOK, "you said hi"},
		{"/api/v1/halt", `{"nod":"pi"}`, http.StatusBadRequest, `no argument \"nod\"`},
		{"/api/v1/nothing", ``, http.StatusNotFound, "openapi.json"},
	} {
		if status, body := request(t, s.hub, s.hub.Token(), "POST", c.path, c.body); status != c.status || !strings.Contains(body, c.want) {
			t.Errorf("%s %.60s: %d %s", c.path, c.body, status, body)
		}
	}
	if names, _ := filepath.Glob(filepath.Join(s.hub.Home, "agents/main/sessions/*token*.jsonl")); len(names) != 1 {
		t.Errorf("the session with a path for a name is in %v", names)
	}
}

func TestWrongPacketsCostOnlyTheirConnection(t *testing.T) {
	s := newSite(t, obedient)
	node := enrol(t, s.hub, "other")
	up := func(kind nodeproto.Kind) string { return nodeproto.Up("other", kind) }

	w := node.online()
	w.publish(up(nodeproto.KindResult), []byte(`{"id":"x"`))
	wantText(t, expect[nodeproto.Bye](w, nodeproto.KindBye).Error.Message, "malformed result")

	w = node.online()
	_, _ = w.Write([]byte{0x30, 0xff, 0xff, 0xff, 0x7f}) // announces 256 MiB
	w.expectHangUp()
	s.hub.AwaitOnline("other", false)
	wantText(t, s.hub.Node("other").Reason, "over the limit")

	w = node.online()
	_, _ = w.Write([]byte{0x30, 3, 0xff, 0xff, 0})
	w.expectHangUp()

	for hello, want := range map[string]string{
		`{"version":99,"nonce":"n"}`:                                      "protocol 99",
		`{"version":1,"nonce":"n","manifest":{"commands":[{}]}}`:          "no name",
		`{"version":1,"nonce":"n","manifest":{"labels":["a\nb"]}}`:        "the label",
		`{"version":1,"nonce":"n","manifest":{"rules":[{"tier":"nil"}]}}`: "unknown tier",
	} {
		w, _ = node.connect(func(*packets.ConnectPacket) {})
		w.publish(up(nodeproto.KindHello), []byte(hello))
		wantText(t, expect[nodeproto.Bye](w, nodeproto.KindBye).Error.Message, want)
	}
	s.hub.CLI("call", "pi", "device.info").OK()
}

func TestANewConnectionReplacesOneThatStillLooksOpen(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t, "")
	node := enrol(t, hub, "other")
	old, fresh := node.online(), node.online()
	old.expectHangUp()
	call := rig.Begin(t, hub.Command("call", "other", "camera.snap"))
	fresh.publish(nodeproto.Up("other", nodeproto.KindResult), nodeproto.Result{ID: expect[nodeproto.Call](fresh, nodeproto.KindCall).ID})
	call().OK()
}

func TestANodeThatStopsReadingHoldsUpNobody(t *testing.T) {
	s := newSite(t, obedient)
	deaf := enrol(t, s.hub, "deaf").online()
	bulky := nodeproto.Args{"bins": []string{strings.Repeat("x", 60<<10)}}
	var flood sync.WaitGroup
	for range 200 {
		flood.Go(func() { s.hub.Client.Call(t.Context(), "deaf", "system.which", bulky, false) })
	}
	s.hub.CLI("call", "pi", "device.info").OK()
	s.hub.CLI("halt").Exits(1, "1 of 2", "deaf")
	// It keeps talking, so only the deadline on writing can end its connection.
	rig.Await(t, "the hub to hang up", func() bool { return packets.NewControlPacket(packets.Pingreq).Write(deaf) != nil })
	flood.Wait()
}

func TestABrokenTransferPublishesNoFile(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t, "")
	node := enrol(t, hub, "other")
	picture := []byte(strings.Repeat("picture", 1000))
	file := blob.Of(picture, "image/jpeg")
	saved := filepath.Join(t.TempDir(), "snap.jpg")
	w := node.online()

	for _, sent := range [][]byte{[]byte(strings.Repeat("corrupt", 1000)), picture[:100]} {
		call := rig.Begin(t, hub.Command("call", "other", "camera.snap", "--out", saved))
		id := expect[nodeproto.Call](w, nodeproto.KindCall).ID
		_, answer := node.stream(nodeproto.StreamRequest{Kind: nodeproto.StreamGet, Call: id, Blob: file})
		wantError(t, answer.Error, nodeproto.CodeUnauthorized, nodeproto.NotRun)
		_, answer = node.stream(nodeproto.StreamRequest{Kind: nodeproto.StreamPut, Call: id + 1, Blob: file})
		wantError(t, answer.Error, nodeproto.CodeNotFound, nodeproto.NotRun)

		stream, _ := node.stream(nodeproto.StreamRequest{Kind: nodeproto.StreamPut, Call: id, Blob: file})
		_, _ = stream.Write(sent)
		if len(sent) == len(picture) {
			rig.Check(t, nodeproto.ReadFrame(stream, &answer))
			wantText(t, answer.Error.Message, "corrupt")
		}
		w.publish(nodeproto.Up("other", nodeproto.KindResult), nodeproto.Result{ID: id, Media: &file})
		call().Exits(1, "did not reach the hub")
		hub.CLI("file", file.SHA256, saved).Exits(1, "not stored")
		if _, err := os.Stat(saved); err == nil {
			t.Fatal("a file was saved")
		}
	}
}
