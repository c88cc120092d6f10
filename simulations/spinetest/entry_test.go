package spinetest

// No one gets in uninvited (G8).

import (
	"crypto/tls"
	"encoding/json"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"tendril/hub/api"
	"tendril/hub/fleet"
	"tendril/internal/keys"
	"tendril/nodeproto"
	"tendril/simulations/rig"
)

func TestEveryEndpointNeedsTheToken(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t, "")
	var described struct{ Paths map[string]map[string]any }
	_, document := request(t, hub, hub.Token(), "GET", "/api/v1/openapi.json", "")
	rig.Check(t, json.Unmarshal([]byte(document), &described))
	if len(described.Paths) < 20 {
		t.Fatalf("the OpenAPI document is %.300s", document)
	}
	described.Paths["/v1/chat/completions"] = map[string]any{"post": nil}
	described.Paths["/v1/models"] = map[string]any{"get": nil}
	described.Paths["/api/v1/openapi.json"] = map[string]any{"get": nil}
	for path, methods := range described.Paths {
		for method := range methods {
			for _, token := range []string{"", hub.Token()[1:]} {
				if status, _ := request(t, hub, token, strings.ToUpper(method), api.PathParam.ReplaceAllString(path, "x"), "{}"); status != http.StatusUnauthorized {
					t.Errorf("%s %s with the token %q: %d", method, path, token, status)
				}
			}
		}
	}
	if status, _ := request(t, hub, "", "GET", "/healthz", ""); status != http.StatusOK {
		t.Errorf("healthz: %d", status)
	}
	for _, name := range []string{"token", "tls.key", "grant.key"} {
		if info, err := os.Stat(filepath.Join(hub.Home, name)); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
}

func TestAnInviteAdmitsOneNode(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t, "")
	join := func(name, invite string) rig.Output {
		return rig.NewEdge(t, name, t.TempDir(), "").CLI("join", invite, "--name", name)
	}
	invite := hub.CLI("nodes", "invite").OK().Stdout
	first := rig.NewEdge(t, "first", t.TempDir(), "labels: [mine]")
	first.CLI("join", " "+invite[:40]+"\r\n"+invite[40:], "--name", "first").OK()
	first.CLI("join", invite, "--name", "first").OK() // the same device may repeat itself
	if config := rig.Read(filepath.Join(first.Home, "edge.yaml")); config != "labels: [mine]" {
		t.Errorf("joining changed edge.yaml to %q", config)
	}
	join("second", invite).Exits(1, "already used")
	join("second", hub.CLI("nodes", "invite", "--expires", "1ns").Stdout).Exits(1, "expired")
	join("second", invite[:len(invite)-3]).Exits(1, "cut short")

	fresh := hub.CLI("nodes", "invite").Stdout
	join("first", fresh).Exits(1, "is taken")
	join("../up", fresh).Exits(1, "letters, digits")
	changed, err := nodeproto.ParseInvite(fresh)
	rig.Check(t, err)
	changed.Secret[0]++
	join("second", changed.String()).Exits(1, "does not know the invite")
	changed.Secret[0]--
	changed.Pin[0]++
	join("second", changed.String()).Exits(1, "its key is different")
	join("second", fresh).OK()

	// Not even the device that used it gets back in with it.
	hub.CLI("nodes", "revoke", "first").OK()
	first.CLI("join", invite, "--name", "first").Exits(1, "already used")
}

func TestAHeldNodeWaitsForApproval(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t, "")
	for _, name := range []string{"friend", "foe"} {
		node := rig.NewEdge(t, name, t.TempDir(), "")
		node.CLI("join", hub.CLI("nodes", "invite", "--hold").Stdout, "--name", name).Exits(0, "waiting")
		node.Spawn()
		node.AwaitLog("tendril nodes approve " + name)
	}
	hub.CLI("call", "friend", "device.info").Exits(1, "pending")
	pending := rig.JSON[[]fleet.Node](hub.CLI("nodes", "pending", "--json"))
	hub.CLI("nodes", "reject", pending[0].Name).Exits(0, "foe")
	hub.CLI("nodes", "approve", pending[1].ID).OK()
	hub.AwaitOnline("friend", true)
	if nodes := rig.JSON[[]fleet.Node](hub.CLI("nodes", "list", "--json")); len(nodes) != 1 || len(rig.Do(hub, api.ListPending, api.None{})) != 0 {
		t.Errorf("nodes = %+v", nodes)
	}
}

func TestARevokedNodeIsCutOffAtOnce(t *testing.T) {
	s := newSite(t, obedient)
	args, _ := nodeproto.Marshal(s.shell(sleeper))
	command := rig.Begin(t, s.hub.Command("call", "pi", "system.run", "--args", string(args)))
	awaitDeath := s.awaitSleeper()
	s.hub.CLI("nodes", "revoke", "pi").OK()
	command().Exits(1, "revoked")
	awaitDeath()

	s.hub.Kill()
	s.hub.Start()
	s.pi.Kill()
	s.pi.Spawn()
	s.pi.AwaitLog("needs a new invite")
	s.hub.CLI("call", "pi", "device.info").Exits(1, "unknown_node")
}

func TestTheDevicePortAdmitsOnlyANodeAsItself(t *testing.T) {
	s := newSite(t, obedient)
	node := enrol(t, s.hub, "other")
	stranger := node
	stranger.Key = keys.New()
	if _, accepted := stranger.connect(func(*packets.ConnectPacket) {}); accepted {
		t.Error("an unknown key was accepted")
	}
	_, answer := stranger.stream(nodeproto.StreamRequest{Kind: nodeproto.StreamPut})
	wantError(t, answer.Error, nodeproto.CodeUnauthorized, nodeproto.NotRun)
	keyless, err := tls.Dial("tcp", s.hub.Nodes, &tls.Config{InsecureSkipVerify: true})
	rig.Check(t, err)
	newWire(t, keyless).expectHangUp()

	for name, change := range map[string]func(*packets.ConnectPacket){
		"another's client id": func(c *packets.ConnectPacket) { c.ClientIdentifier = "pi" },
		"a lasting session":   func(c *packets.ConnectPacket) { c.CleanSession = false },
		"a will": func(c *packets.ConnectPacket) {
			c.WillFlag, c.WillTopic, c.WillMessage = true, nodeproto.Down("pi", nodeproto.KindState), []byte("{}")
		},
	} {
		if _, accepted := node.connect(change); accepted {
			t.Errorf("%s was accepted", name)
		}
	}

	halt := nodeproto.State{Halt: nodeproto.Halt{Halted: true, Epoch: 1}}
	for _, topic := range []string{nodeproto.Up("pi", nodeproto.KindStatus), nodeproto.Down("pi", nodeproto.KindState)} {
		w := node.online()
		w.publish(topic, halt)
		wantText(t, expect[nodeproto.Bye](w, nodeproto.KindBye).Error.Message, "other may not publish")
		w.expectHangUp()
	}

	w := node.online()
	subscribe := packets.NewControlPacket(packets.Subscribe).(*packets.SubscribePacket)
	subscribe.MessageID, subscribe.Topics, subscribe.Qoss = 1, []string{"#", nodeproto.DownFilter("pi"), nodeproto.DownFilter("other")}, []byte{0, 0, 0}
	rig.Check(t, subscribe.Write(w))
	granted, err := packets.ReadPacket(w)
	rig.Check(t, err)
	if codes := granted.(*packets.SubackPacket).ReturnCodes; string(codes) != "\x80\x80\x00" {
		t.Errorf("subscriptions were answered with %x", codes)
	}
	s.hub.CLI("call", "pi", "output.set", "device=led", "value=1").OK()
}

func TestSecretsGoNowhereElse(t *testing.T) {
	t.Parallel()
	const secret = "sk-0123456789abcdefghij"
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, `{"error":{"message":"bad key: `+r.Header.Get("Authorization")+`"}}`, http.StatusBadRequest)
	}))
	defer provider.Close()
	hub := rig.NewHub(t, t.TempDir(), `providers: [{id: p, api: openai, url: "`+provider.URL+`", keys: ["${SECRET}"]}]
agents: [{id: main, model: p/m}]`)
	hub.Env = append(hub.Env, "SECRET="+secret)
	hub.Start()
	pi := rig.NewEdge(t, "pi", t.TempDir(), `
devices: [{id: cam, driver: camera, source: "http://me:${SECRET}@`+provider.Listener.Addr().String()+`/"}]
guard: {rules: [{command: system.run, tier: low, unconfined: true}]}`)
	pi.Env = append(pi.Env, "SECRET="+secret)
	invite := hub.CLI("nodes", "invite").Stdout
	pi.CLI("join", invite, "--name", "pi").OK()
	pi.Spawn()
	hub.AwaitOnline("pi", true)

	var seen []string
	for _, output := range []rig.Output{
		hub.CLI("agent", "-m", "hello").Exits(1, "bad key"),
		hub.CLI("call", "pi", "camera.snap").Exits(1),
		hub.CLI("call", "pi", "system.run", "command=env").Exits(0, "PATH="),
		hub.CLI("nodes", "describe", "pi", "--json").OK(),
		pi.CLI("check").OK(),
		hub.CLI("status", "--hub", provider.URL).Exits(1, "TENDRIL_TOKEN"),
	} {
		seen = append(seen, output.Stdout, output.Stderr)
	}
	hub.Stop()
	rig.Check(t, filepath.WalkDir(hub.Home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && entry.Name() != "token" {
			seen = append(seen, rig.Read(path))
		}
		return err
	}))
	everything := strings.Join(append(seen, hub.Log(), pi.Log()), "\n")
	for _, private := range []string{secret, hub.Token(), invite} {
		if i := strings.Index(everything, private); i >= 0 {
			t.Errorf("a secret is in: %q", everything[max(i-100, 0):i+len(private)])
		}
	}
}
