//go:build real

package hasstest

import (
	"strings"
	"testing"

	"tendril/internal/peers"
	"tendril/simulations/rig"
)

const shed = `
guard: {rules: [{device: led, tier: low}]}
devices:
  - {id: led, driver: file, path: $WORLD/led, writable: true, every: 50ms}
  - {id: pump, driver: file, path: $WORLD/pump, writable: true, every: 50ms}
`

const (
	thermal   = `  - {id: temp, driver: file, path: $WORLD/temp, unit: "°C", every: 50ms}` + "\n"
	announces = `announce: {broker: "$BROKER"}`
)

func TestRealHomeAssistantSwitchesAnOutput(t *testing.T) {
	h := newHouse(t, "")
	h.start("", shed+thermal+announces)
	h.edge.Set("temp", "21.5")
	home := rig.NewProcess(t, nil, peers.File(t, "hass/bin/python"), "testdata/home.py", t.TempDir(), h.port)
	home.Spawn()
	home.AwaitLog("sensor.n_temp is 21.5 °C")
	home.AwaitLog("switch.n_led is on")
	h.edge.AwaitValue("led", "1")
	rig.Await(t, "the refusal", func() bool { return strings.Contains(h.events("announce.refused"), "pump is medium tier") })
	h.edge.AwaitValue("pump", "0")

	h.edge.Kill()
	home.AwaitLog("switch.n_led is unavailable")
	h.edge.Configure(shed + strings.ReplaceAll(announces, "$BROKER", h.url()))
	h.edge.Spawn()
	home.AwaitLog("sensor.n_temp is removed")
}

func TestRealEdgeIgnoresRetainedCommandsAndItself(t *testing.T) {
	const led, pump = "homeassistant/switch/tendril_n/n-xled-xvalue", "homeassistant/switch/tendril_n/n-xpump-xvalue"
	h := newHouse(t, "")
	h.retain(led+"/set", "ON")
	h.start("", shed+`  - {id: home, driver: hass, broker: "$BROKER", birth: false}`+"\n"+announces)
	h.awaitMessage(led+"/state OFF", 1)
	h.send(pump+"/set", "ON")
	h.edge.AwaitLog("needs an approval")
	h.announce("switch/lamp", plug("lamp"))
	h.awaitDevice("home.lamp", true)
	if devices := h.hub.Node("n").Manifest.Devices; len(devices) != 4 || h.edge.Get("led") != "0" {
		t.Errorf("the led is %s, and the devices are %+v", h.edge.Get("led"), devices)
	}

	h.send("homeassistant/status", "online")
	h.awaitMessage(led+"/state OFF", 2)
	h.hub.CLI("halt").OK()
	h.send(led+"/set", "ON")
	rig.Await(t, "the refusal", func() bool { return strings.Contains(h.events("announce.refused"), "halted") })
	h.edge.Stop()
	h.awaitMessage("tendril/n/status offline", 1)
}

func TestRealHubAnnouncesItsFleet(t *testing.T) {
	const pump = "homeassistant/switch/tendril_hub/n-xpump-xvalue"
	h := newHouse(t, "")
	h.start(announces, shed)
	h.awaitMessage(pump+"/state OFF", 1)
	h.send(pump+"/set", "ON")
	var waiting []struct{ ID string }
	rig.Await(t, "the request for approval", func() bool {
		waiting = rig.JSON[[]struct{ ID string }](h.hub.CLI("approvals", "list", "--json").OK())
		return len(waiting) == 1
	})
	h.hub.CLI("approvals", "approve", waiting[0].ID).OK()
	h.awaitMessage(pump+"/state ON", 1)
	h.hub.CLI("nodes", "revoke", "n").OK()
	h.awaitMessage(pump+"/config ", 1)
}
