// Package configtest pushes configs to real edges through a real hub.
package configtest

import (
	"archive/zip"
	"encoding/base64"
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tendril/firmware-tools/release"
	"tendril/hub/api"
	"tendril/hub/configs"
	"tendril/internal/keys"
	"tendril/nodeproto"
	"tendril/simulations/cable"
	"tendril/simulations/rig"
)

const devices = `devices:
  - {id: temp, driver: file, path: $WORLD/temp}
  - {id: pump, driver: file, path: $WORLD/pump, writable: true, maxOn: 10m}
`

// The tests mostly wait for trials, so they run side by side however few processors there are.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8")
	m.Run()
}

// site is a hub, its edges, and an operator's folder.
type site struct {
	*testing.T
	hub    *rig.Hub
	dir    string
	public string
	key    release.SecretKey
	values string
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{T: t, hub: rig.StartHub(t, ""), dir: t.TempDir(), values: "Node;World\r\n"}
	var err error
	s.public, s.key, err = release.NewKey()
	rig.Check(t, err)
	sealed, err := release.Seal(s.key, "")
	rig.Check(t, err)
	s.file("config.key", string(sealed))
	return s
}

func (s *site) file(name, content string) string {
	path := filepath.Join(s.dir, name)
	rig.Write(s, path, content)
	return path
}

func (s *site) edge(name, more string) *rig.Edge {
	e := s.hub.StartEdge(name, "labels: [shed]\ntrust: {config: ["+s.public+"]"+more+"}\n"+devices)
	e.Set("temp", "20")
	s.values += name + ";" + e.World + "\r\n"
	return e
}

func (s *site) push(template string, flags ...string) rig.Output {
	return s.hub.CLI(append([]string{
		"config", "push", s.file("shed.yaml", strings.ReplaceAll(template, "$WORLD", "{{world}}")), "--values", s.file("sheds.csv", s.values),
		"--key", filepath.Join(s.dir, "config.key"), "--on", "shed", "--soak", "0s", "--steady", "1ms",
	}, flags...)...)
}

func (s *site) status(e *rig.Edge) nodeproto.ConfigStatus { return s.hub.Node(e.Name).Manifest.Config }

// stores reports whether a backup of the hub's store has text in it.
func (s *site) stores(text string) bool {
	path := filepath.Join(s.TempDir(), "backup.zip")
	s.hub.CLI("backup", path).OK()
	archive, err := zip.OpenReader(path)
	rig.Check(s, err)
	defer archive.Close()
	export, err := fs.ReadFile(archive, "store.export")
	rig.Check(s, err)
	return strings.Contains(string(export), text)
}

func fileOf(e *rig.Edge) string { return rig.Read(filepath.Join(e.Home, "edge.yaml")) }

func TestAPushIsShownThenTakenAndAnEditIsKept(t *testing.T) {
	s := newSite(t)
	a, b := s.edge("a", ""), s.edge("b", "")
	template := strings.Replace(devices, "10m", "5m, about: pump of {{name}}", 1)
	original := fileOf(a)

	s.push(template, "--on", "shed,barn").Exits(1, "no node has the labels")
	s.push(template, "--dry-run").Exits(0, "On a, b:", "~ devices[pump].maxOn: 10m -> 5m", "+ devices[pump].about: pump of b  (b)")
	s.push(template).Exits(1, "--yes")
	if fileOf(a) != original {
		t.Fatal("a push that was not confirmed changed a file")
	}
	s.push(template, "--yes", "--canary", "2").Exits(0, "2 done")
	if got := fileOf(b); !strings.Contains(got, "pump of b") || !strings.Contains(got, s.public) || !strings.Contains(got, `labels: ["shed"]`) {
		t.Errorf("b lacks the config, or has lost its key or its labels:\n%s", got)
	} else if about := s.hub.Node("b").Manifest.Device("pump").About; about != "pump of b" {
		t.Errorf("b runs a pump that is about %q", about)
	} else if got := rig.Read(filepath.Join(a.Home, "edge.yaml.before")); got != original {
		t.Errorf("a has kept as its old file:\n%s", got)
	}

	edited := fileOf(a) + "\n# the float switch sticks"
	a.Configure(edited)
	rig.Await(t, "the edit to be reported", func() bool { return rig.Do(s.hub, api.ListConfigs, api.Labelled{})[0].State == configs.Edited })
	s.hub.CLI("config", "status").Exits(0, "edited", "pushed")
	if out := s.hub.CLI("doctor"); !strings.Contains(out.Stdout, "edited since it was pushed, on a") {
		t.Errorf("doctor does not report the edit:\n%s", out.Stdout)
	}
	if s.push(template, "--yes").Exits(1, "left as edited on the device: a"); fileOf(a) != edited {
		t.Error("the edit was overwritten")
	}
	if s.push(template, "--yes", "--overwrite").OK(); strings.Contains(fileOf(a), "float") || s.status(a).Edited() {
		t.Error("--overwrite left the edit")
	}
}

func TestAConfigThatIsWrongOrReachesTooFarGoesNowhere(t *testing.T) {
	s := newSite(t)
	// Only a trusts the key with releases too.
	a, b := s.edge("a", ", releases: ["+s.public+"]"), s.edge("b", "")
	other, _, err := release.NewKey()
	rig.Check(t, err)
	const script = "  - {id: ph, driver: script, run: [/bin/true]}\n"
	for more, want := range map[string]string{
		"  - {id: x, driver: fiel}\n":          "a, b:\n    edge.yaml:4: devices[2].driver: unknown driver",
		"timezone: {{zone}}\n":                 "no value for {{zone}}",
		"trust: {releases: [" + other + "]}\n": "a, b:\n    edge.yaml:4: trust: a push cannot change this",
		"trust: {config: []}\n":                "trust: a push cannot change this",
		"guard: {rules: [{tier: deny}]}\n":     "no later push could undo",
		script:                                 "  b:\n    edge.yaml:4: devices[2]: only a key that is also under trust.releases",
		"  - {id: k, driver: file, path: node.key, type: text}\n":                     "Tendril's own folders",
		"guard: {sandbox: {writable: [/]}}\n":                                         "change guard.sandbox",
		"guard: {rules: [{command: system.run, tier: low, unconfined: true}]}\n":      "unconfined rule",
		"announce: {broker: 'tcp://127.0.0.1:1', password: hunter2-x, bogus: true}\n": "bogus",
	} {
		s.push(devices+more, "--yes").Exits(1, "nothing was sent", want)
	}
	if s.status(a).Last.State != "" || s.status(b).Last.State != "" {
		t.Error("a node began a trial")
	}
	if audit := s.hub.CLI("audit", "--json").OK().Stdout; strings.Contains(audit, "hunter2") || !strings.Contains(audit, "config.check") {
		t.Errorf("the audit log lacks the checks, or has a config's secret:\n%s", audit)
	}
}

func TestANodeKeepsItsOwnersAndOneThatWasOfflineCatchesUp(t *testing.T) {
	s := newSite(t)
	owner := base64.StdEncoding.EncodeToString(keys.Public(keys.New()))
	a, b := s.edge("a", "}\nguard: {owners: ["+owner+"], rules: [{command: config.apply, tier: low}]"), s.edge("b", "")
	b.Kill()
	s.hub.AwaitOnline("b", false)
	s.push(devices+"guard: {rules: [{tier: low}]}\n", "--yes").Exits(1, "a push cannot change this")
	s.push(devices+"guard: {owners: ["+owner+"], rules: [{tier: low}]}\n", "--yes").Exits(1, "say what needs an owner")
	s.push(devices+"# hunter2\n", "--yes", "--detach").Exits(0, "Offline, so replaced unseen once back, if valid there: b")
	if !s.stores("# hunter2") {
		t.Error("the hub does not have the config that b waits for")
	}
	b.Spawn()
	rig.Await(t, "both to take it", func() bool { return s.status(a).Pushed.Serial > 0 && s.status(b).Pushed.Serial > 0 })
	if m := s.hub.Node("a").Manifest; !strings.Contains(fileOf(a), owner) || len(m.Owners) != 1 || len(m.Rules) != 1 {
		t.Errorf("a has lost its guard:\n%s", fileOf(a))
	}
	rig.Await(t, "the hub to forget the configs", func() bool { return !s.stores("# hunter2") })
}

func TestTheOwnerLearnsThatANewKeyVoidsAWaitingConfig(t *testing.T) {
	s := newSite(t)
	s.edge("a", "")
	b := s.edge("b", "")
	b.Kill()
	s.hub.AwaitOnline("b", false)
	id := rig.JSON[struct{ ID string }](s.push(devices+"# new\n", "--yes", "--detach", "--json").OK()).ID
	s.hub.CLI("firmware", "rollout", "pause", id).OK() // or the config could reach b before the new key does
	b.Spawn()
	s.hub.AwaitOnline("b", true)
	s.hub.CLI("nodes", "rotate", "b").OK()
	s.hub.CLI("firmware", "rollout", "resume", id, "--yes").Exits(1, "changed its key: push it again")
	s.push(devices+"# new\n", "--yes").OK()
	if !strings.Contains(fileOf(b), "# new") {
		t.Error("the second push did not reach b")
	}
}

func TestANodeGoesBackIfADeviceNoLongerWorks(t *testing.T) {
	s := newSite(t)
	a, b := s.edge("a", ""), s.edge("b", "")
	original := fileOf(a)
	s.push(strings.Replace(devices, "/temp", "/tmep", 1), "--yes", "--within", "900ms").Exits(1, "the canary a failed", "the device temp no longer works")
	if fileOf(a) != original || s.status(b).Last.State != "" {
		t.Error("the config was kept, or went past the canary")
	}
	s.hub.CLI("call", "a", "sensor.read", "device=temp").Exits(0, "20")
}

func TestANodeGoesBackIfItLosesTheHub(t *testing.T) {
	s := newSite(t)
	a := s.edge("a", "")
	original := fileOf(a)
	s.push(devices+"timezone: Europe/Oslo\n", "--yes", "--detach", "--steady", "1s", "--within", "1100ms").OK()
	a.AwaitLog("on trial")
	a.Cable.Set(cable.Condition{Cut: true})
	if a.AwaitLog("it had not reached the hub"); fileOf(a) != original {
		t.Error("the config was kept")
	}
}

func TestACrashInTheTrialLeavesTheOldConfigSafeOutputsAndEveryEvent(t *testing.T) {
	s := newSite(t)
	a := s.edge("a", "")
	original := fileOf(a)
	s.push(devices+`  - {id: fan, driver: file, path: $WORLD/fan, writable: true}
reflexes: [{id: warm, when: temp.value > 0, do: [{command: output.set, args: {device: fan, value: 1}}]}]
`, "--yes", "--detach", "--steady", "1m").OK()
	a.AwaitValue("fan", "1")
	a.Cable.Set(cable.Condition{Cut: true})
	a.CLI("emit", "knock").OK()
	a.Kill()
	a.Cable.Set(cable.Condition{})
	a.Spawn()
	a.AwaitValue("fan", "0")
	rig.Await(t, "the rollout to stop", func() bool {
		return strings.Contains(rig.Do(s.hub, api.ListRollouts, api.None{})[0].Reason, "cut short")
	})
	if fileOf(a) != original || s.hub.Node("a").Manifest.Device("fan").ID != "" {
		t.Error("the config on trial outlived the crash")
	}
	rig.Await(t, "the event", func() bool { return strings.Contains(s.hub.CLI("events").Stdout, "knock") })
}

func TestASignedConfigWorksOnceAndOnlyOnItsNode(t *testing.T) {
	s := newSite(t)
	a, _ := s.edge("a", ""), s.edge("b", "")
	_, stranger, err := release.NewKey()
	rig.Check(t, err)
	text, replaces := fileOf(a), s.status(a).File
	sign := func(kind release.Kind[release.Config], key release.SecretKey, age time.Duration) release.Signed {
		signed, err := kind.Sign(key, release.Config{
			Key: s.hub.Node("a").Key, Serial: time.Now().Add(-age).UnixMilli(), Replaces: replaces, Text: "# signed " + age.String() + " ago\n" + text,
		})
		rig.Check(t, err)
		return signed
	}
	refused := func(node string, signed release.Signed, want string) {
		t.Helper()
		result := s.hub.Client.Call(t.Context(), node, "config.apply", nodeproto.Args{"config": string(signed)}, true)
		if shown, _ := json.Marshal(result); !strings.Contains(string(shown), want) {
			t.Errorf("%s answered %s; want %q", node, shown, want)
		}
	}
	fresh := sign(release.Configs, s.key, 0)
	refused("b", fresh, "signed for another node")
	refused("a", sign(release.Configs, stranger, 0), "not trusted")
	refused("a", sign(release.ConfigDrafts, s.key, 0), "config draft")
	rig.Check(t, s.hub.Client.Call(t.Context(), "a", "config.apply", nodeproto.Args{"config": string(fresh)}, true).Err())

	a.Kill()
	s.hub.AwaitOnline("a", false)
	a.Spawn()
	s.hub.AwaitOnline("a", true)
	refused("a", fresh, "this config or a later one")
	refused("a", sign(release.Configs, s.key, time.Hour), "this config or a later one")
	if _, err := os.Stat(filepath.Join(a.Home, "edge.yaml.trial")); err == nil || !strings.HasPrefix(fileOf(a), "# signed 0s ago") {
		t.Errorf("a trial is left over, or the file is not the one that was taken:\n%s", fileOf(a))
	}
}
