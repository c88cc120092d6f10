package spinetest

// The device has the last word (G4).

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"tendril/internal/keys"
	"tendril/nodeproto"
	"tendril/simulations/rig"
)

func TestTheNodeChecksWhatTheHubShouldHave(t *testing.T) {
	s := newSite(t, obedient)
	hub := s.takeOverHub()
	on := func(device string) nodeproto.Call {
		return hub.call("output.set", nodeproto.Args{"device": device, "value": 1})
	}
	from := func(origin nodeproto.Origin, call nodeproto.Call) nodeproto.Call {
		call.Origin = origin
		return call
	}
	otherArgs := on("fan")
	otherArgs.Grant = hub.granted(hub.call("output.set", nodeproto.Args{"device": "fan", "value": 0}), hub.grantKey, nodeproto.Medium).Grant

	for name, c := range map[string]struct {
		call nodeproto.Call
		want nodeproto.Code
	}{
		"no grant":            {on("fan"), nodeproto.CodeNeedsApproval},
		"a forged grant":      {hub.granted(on("fan"), keys.New(), nodeproto.Medium), nodeproto.CodeBadGrant},
		"another's grant":     {otherArgs, nodeproto.CodeBadGrant},
		"too weak a grant":    {hub.granted(on("heater"), hub.grantKey, nodeproto.Medium), nodeproto.CodeBadGrant},
		"denied":              {hub.granted(on("lock"), hub.grantKey, nodeproto.Deny), nodeproto.CodeDenied},
		"high on initiative":  {hub.granted(from(nodeproto.Initiative, on("heater")), hub.grantKey, nodeproto.High), nodeproto.CodeDenied},
		"an unknown origin":   {from("root", on("led")), nodeproto.CodeDenied},
		"a read-only device":  {hub.granted(on("temp"), hub.grantKey, nodeproto.High), nodeproto.CodeUnknownDevice},
		"an unlisted command": {hub.call("config.set", nil), nodeproto.CodeUnknownCommand},
		"an extra argument":   {hub.call("output.set", nodeproto.Args{"device": "led", "value": 1, "tier": "low"}), nodeproto.CodeBadArgs},
	} {
		if got := hub.send(c.call); got == nil || got.Code != c.want || got.Outcome != nodeproto.NotRun {
			t.Errorf("%s: got %#v, want %s", name, got, c.want)
		}
	}
	for _, device := range []string{"led", "fan", "heater", "lock"} {
		s.wantValue(device, "0")
	}

	good := hub.granted(on("fan"), hub.grantKey, nodeproto.Medium)
	if err := hub.send(good); err != nil {
		t.Fatal(err)
	}
	s.wantValue("fan", "1")
	s.pi.Set("fan", "0")
	replayed := hub.send(good)
	wantError(t, replayed, nodeproto.CodeBadGrant, nodeproto.NotRun)
	wantText(t, replayed.Message, "already used")
	s.wantValue("fan", "0")

	// Nonsense costs the connection, and no more.
	hub.publish(nodeproto.Down("pi", nodeproto.KindCall), []byte("{"))
	hub.expectHangUp()
	hub.accept()
}

func TestSystemRunIsConfined(t *testing.T) {
	s := newSite(t, obedient)
	type ran struct {
		Success bool
		Stdout  string
	}
	run := func(script, mode string) (r ran) {
		t.Helper()
		result := s.hub.Client.Call(t.Context(), "pi", "system.run", nodeproto.Args{"command": []string{"sh", "-c", script, mode}}, true)
		rig.Check(t, result.Err())
		rig.Check(t, json.Unmarshal(result.Data, &r))
		return r
	}
	if !run("cat "+filepath.Join(s.pi.World, "temp"), "confined").Success {
		t.Fatal("an ordinary file cannot be read")
	}
	for _, script := range []string{
		"cat " + filepath.Join(s.pi.Home, "node.key"),
		"cat " + filepath.Join(s.hub.Home, "token"),
		"echo 1 >" + filepath.Join(s.pi.World, "lock"),
		"echo >>" + filepath.Join(s.pi.Home, "edge.yaml"),
	} {
		if run(script, "confined").Success {
			t.Errorf("confined, this worked: %s", script)
		}
		if !run(script, "free").Success {
			t.Errorf("even unconfined, this failed: %s", script)
		}
	}
}

func TestSystemRunExistsOnlyWhereARuleNamesIt(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t, "")
	hub.StartEdge("pi", "guard: {rules: [{command: '*', tier: low}]}")
	hub.CLI("call", "pi", "system.run", "command=true", "--yes").Exits(1, "unknown_command")
	if offered := strings.Join(hub.Node("pi").Commands, " "); strings.Contains(offered, "system.run") {
		t.Errorf("it offers %s", offered)
	}
}
