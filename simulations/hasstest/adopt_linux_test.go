//go:build real

package hasstest

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"net"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tendril/hub/api"
	"tendril/hub/history"
	"tendril/internal/llm"
	"tendril/internal/llm/llmtest"
	"tendril/internal/peers"
	"tendril/simulations/rig"
)

const (
	adopter     = `devices: [{id: home, driver: hass, broker: "$BROKER"}]`
	thermometer = `{"name":"Temp","uniq_id":"t1","stat_t":"+/temp","val_tpl":"{{ value_json.t }}","unit_of_meas":"°C","avty_t":"temp/lwt"}`
)

func plug(name string) string {
	return fmt.Sprintf(`{"name":%q,"uniq_id":%[1]q,"cmd_t":"set/%[1]s","ret":true}`, name)
}

func TestRealStatesAndBadInput(t *testing.T) {
	h := newHouse(t, "")
	h.announce("sensor/t", thermometer)
	h.announce("sensor/odd", `{"name":"Odd","stat_t":"odd","val_tpl":"{{ states('x') }}"}`)
	h.announce("sensor/brief", `{"name":"Brief","stat_t":"brief","exp_aft":1}`)
	h.announce("event/bell", `{"name":"Bell","stat_t":"bell","evt_typ":["old","ring"]}`)
	h.announce("vacuum/v", `{"name":"V"}`)
	h.announce("sensor/broken", `{"stat_t":"a/#/b"}`)
	h.retain("tasmota/discovery/0A/config", `{"dn":"x"}`)
	h.retain("bell", `{"event_type":"old"}`)
	h.retain("attic/temp", `{"t":20.5}`)
	h.retain("odd", "1")
	h.start("", adopter)
	h.awaitValue("home.temp", 20.5)
	h.awaitValue("home.bell", "old")
	h.awaitMessage("homeassistant/status online", 1)

	for _, bad := range []string{`{"other":1}`, `not json`, `{"t":"warm"}`} {
		h.send("attic/temp", bad)
	}
	h.send("bell", `{"event_type":"ring","button":2}`)
	rig.Await(t, "the event", func() bool { return strings.Contains(h.events("home.bell.ring"), `"button":2`) })
	h.awaitValue("home.bell", "ring")
	if got := h.readings()["home.temp"]; got != 20.5 || h.events("home.bell.old") != "" {
		t.Errorf("the temperature is %v, and the retained event gave %q", got, h.events("home.bell.old"))
	}
	for _, once := range []string{"entity=home.temp name=Temp", `no function \"states\"`, `\"vacuum\" is not supported`, "misplaced + or #", "Tasmota's own"} {
		h.logged(once, 1)
	}

	h.send("temp/lwt", "offline")
	h.awaitValue("home.temp", nil)
	h.send("temp/lwt", "online")
	h.awaitValue("home.temp", 20.5)
	h.send("brief", "here")
	rig.Await(t, "the value to come and expire", func() bool {
		return slices.ContainsFunc(rig.Do(h.hub, api.GetReadings, api.Named{Node: "n"}), func(r history.Reading) bool {
			return r.Name == "home.brief.value" && r.Reason == "unavailable" // before, it has no sample yet
		})
	})

	h.announce("sensor/t", "")
	h.awaitDevice("home.temp", false)
	h.announce("sensor/moved/t", strings.Replace(thermometer, "Temp", "Attic", 1))
	if renamed := h.awaitDevice("home.temp", true); renamed.About != "Attic" {
		t.Errorf("after its rename it is %+v", renamed)
	}
}

func TestRealGuardInterlocksAndHalt(t *testing.T) {
	h := newHouse(t, "")
	for _, name := range []string{"lamp", "pump", "oven", "hidden"} {
		h.announce("switch/"+name, plug(name))
	}
	h.announce("lock/door", `{"name":"door","cmd_t":"set/door"}`)
	h.announce("select/scene", `{"name":"scene","cmd_t":"set/scene","ops":["Day","Night"]}`)
	h.start("", `
devices:
  - {id: home, driver: hass, broker: "$BROKER", exclude: [home.hid*], entities: [{id: home.pump, safe: off, maxOn: 200ms}]}
guard:
  rules:
    - {command: output.set, tier: low}
    - {kind: lock, command: output.set, tier: deny}
    - {kind: select, tier: low}
    - {device: "home.[lp]*", tier: low}
`)
	h.awaitDevice("home.scene", true)
	h.awaitDevice("home.pump", true)
	h.awaitMessage("set/pump OFF", 1)
	h.set("home.oven", "on").Exits(1, "high tier")
	h.set("home.door", "unlock", "--yes").Exits(1, "denies")
	h.set("home.hidden", "on", "--yes").Exits(1, "no device")
	h.set("home.scene", "dusk").Exits(1, "Day, Night")
	h.set("home.lamp", "on", "for=1s").Exits(1, "safe level")
	h.set("home.scene", "night").OK()
	h.set("home.lamp", "on").OK()
	h.set("home.oven", "on", "--yes").OK()
	h.awaitValue("home.scene", "Night")
	h.set("home.pump", "on").OK()
	h.awaitMessage("set/pump OFF", 2)

	h.hub.CLI("halt").OK()
	h.set("home.lamp", "off").Exits(1, "halted")
	h.edge.Stop()
	h.awaitMessage("set/pump OFF", 4)
	want := []string{"set/pump OFF", "set/scene Night", "set/lamp ON", "set/oven ON", "set/pump ON", "set/pump OFF", "set/pump OFF", "set/pump OFF"}
	if got := h.messages("set/"); !slices.Equal(got, want) {
		t.Errorf("the devices were sent %q, want %q", got, want)
	}
	if strings.Contains(h.broker.Log(), "r1, m0, 'set/") {
		t.Error("a command was retained")
	}
}

func TestRealReflexWaitsAndOutlivesTheBroker(t *testing.T) {
	h := newHouse(t, "")
	h.start("", adopter+`
guard: {rules: [{device: home.fan, tier: medium}]}
reflexes:
  - {id: hot, when: home.temp.value > 30, do: [{command: output.set, args: {device: home.fan, value: 1}}]}
`)
	h.hub.CLI("call", "n", "reflex.list").Exits(0, "pending", "waits for home.temp.value, home.fan")
	h.announce("sensor/t", thermometer)
	h.announce("switch/fan", plug("fan"))
	h.retain("attic/temp", `{"t":35}`)
	h.awaitMessage("set/fan ON", 1)
	h.send("attic/temp", `{"t":20}`)
	h.awaitValue("home.temp", 20.0)

	h.broker.Kill()
	h.awaitValue("home.temp", nil)
	h.set("home.fan", "off").Exits(1, "not connected")
	h.edge.Stop()
	h.hub.AwaitOnline("n", false)
	h.edge.Spawn()
	h.hub.AwaitOnline("n", true)
	if listed := h.hub.CLI("call", "n", "reflex.list").OK().Stdout; strings.Contains(listed, "pending") {
		t.Errorf("with the broker down the reflexes are %s", listed)
	}

	h.startBroker() // it has forgotten the announcements
	h.retain("attic/temp", `{"t":36}`)
	h.awaitMessage("set/fan ON", 2)
	if sent := h.messages("set/fan OFF"); len(sent) > 0 {
		t.Errorf("a refused command was delivered later: %q", sent)
	}
}

func TestRealModelFindsOneOfThousands(t *testing.T) {
	const entities = 2000
	h := newHouse(t, "")
	for device := range entities / 100 {
		var components []string
		for i := device * 100; i < (device+1)*100; i++ {
			components = append(components, fmt.Sprintf(`"c%d":{"p":"sensor","name":"Meter %[1]d of the house","uniq_id":"m%[1]d","unit_of_meas":"W"}`, i))
		}
		h.announce(fmt.Sprint("device/d", device), `{"stat_t":"power","dev":{"sa":"Kitchen"},"cmps":{`+strings.Join(components, ",")+`}}`)
	}
	h.announce("light/l", `{"name":"Ceiling","cmd_t":"l","dev":{"name":"Hue","sa":"Kitchen"}}`)
	h.retain("power", "7")
	model := llmtest.Start(t, func(_ context.Context, req llm.Request) (llm.Reply, error) {
		last := req.Messages[len(req.Messages)-1]
		if last.Role == llm.ToolResult {
			return llmtest.Say(last.Text), nil
		}
		return llmtest.Call("nodes", last.Text[strings.LastIndex(last.Text, "{"):]), nil
	})
	h.start(rig.Model(model.URL), adopter)
	allArrive := func() bool {
		return len(slices.DeleteFunc(slices.Collect(maps.Values(h.readings())), func(v any) bool { return v != 7.0 })) == entities
	}
	rig.Await(t, "every reading", allArrive)
	h.awaitDevice("home.hue_ceiling", true)

	for _, search := range []string{"lights kitchen", "kitchen ceiling lamp"} {
		if found := h.hub.CLI("agent", "-m", `{"search":"`+search+`"}`).Exits(0, "home.hue_ceiling").Stdout; len(found) > 300 {
			t.Errorf("%q found %s", search, found)
		}
	}
	h.hub.CLI("agent", "-m", `{"node":"n"}`).Exits(0, "more devices are not shown", "output.set")

	h.edge.Stop()
	h.hub.Stop()
	h.hub.Start()
	h.awaitDevice("home.hue_ceiling", true) // from the hub's store
	h.edge.Spawn()
	h.hub.AwaitOnline("n", true)
	rig.Await(t, "every reading again", allArrive)
}

func TestRealTopicsByHandOverTLS(t *testing.T) {
	dir, secure := t.TempDir(), rig.FreeAddress()
	issuer := httptest.NewTLSServer(nil) // for its certificate, which is valid for loopback
	issuer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(issuer.TLS.Certificates[0].PrivateKey)
	rig.Check(t, err)
	rig.Write(t, filepath.Join(dir, "cert"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})))
	rig.Write(t, filepath.Join(dir, "key"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	rig.Run(t, exec.Command(peers.Program(t, "mosquitto_passwd"), "-c", "-b", filepath.Join(dir, "users"), "edge", "sesame")).OK()
	_, port, _ := net.SplitHostPort(secure)
	h := newHouse(t, fmt.Sprintf("listener %s 127.0.0.1\ncertfile %s/cert\nkeyfile %[2]s/key\npassword_file %[2]s/users\n", port, dir))

	h.retain("tele/plug", `{"ENERGY":{"Power":[12.5]},"POWER":"OFF"}`)
	broker := fmt.Sprintf(`driver: mqtt, broker: "tls://%s", ca: %s/cert, username: edge, password: sesame`, secure, dir)
	h.start("", fmt.Sprintf(`
devices:
  - {id: power, %s, topic: tele/+, path: ENERGY.Power.0, unit: W}
  - {id: relay, %[1]s, topic: tele/plug, path: POWER, type: boolean, commandTopic: cmnd/plug, commandTemplate: '{"to":"{{ value }}"}', writable: true}
  - {id: wrong, %[1]s-not, topic: tele/plug}
`, broker))
	h.awaitValue("power", 12.5)
	h.awaitValue("relay", false)
	h.awaitMessage(`cmnd/plug {"to":"OFF"}`, 1)
	h.set("relay", "on").OK()
	h.awaitMessage(`cmnd/plug {"to":"ON"}`, 1)
	h.logged("not Authorized", 1)
	if connections := strings.Count(h.broker.Log(), "u'edge'"); connections != 1 || strings.Contains(h.edge.Log(), "sesame") {
		t.Errorf("there were %d connections, and the log is:\n%s", connections, h.edge.Log())
	}
}

func TestRealPartsFollowTheirEntity(t *testing.T) {
	h := newHouse(t, "")
	for _, name := range []string{"denied", "fixed", "odd", "timed"} {
		h.announce("light/"+name, fmt.Sprintf(`{"name":%q,"cmd_t":"set/%[1]s","bri_cmd_t":"dim/%[1]s"}`, name))
	}
	h.start("", `
devices:
  - id: home
    driver: hass
    broker: "$BROKER"
    entities: [{id: home.fixed, writable: false}, {id: home.odd, safe: dark}, {id: home.timed, safe: off, maxOn: 200ms}]
guard: {rules: [{device: home.denied, tier: deny}, {kind: light, tier: low}]}
`)
	for _, id := range []string{"home.fixed.brightness", "home.odd.brightness"} {
		if h.awaitDevice(id, true).Writable {
			t.Errorf("%s is writable", id)
		}
	}
	h.awaitDevice("home.denied.brightness", true)
	h.set("home.denied.brightness", "50", "--yes").Exits(1, "denies")
	h.awaitDevice("home.timed.brightness", true)
	h.awaitMessage("set/timed OFF", 1)
	h.set("home.timed.brightness", "50").OK()
	h.awaitMessage("set/timed OFF", 2)
}
