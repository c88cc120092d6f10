//go:build unix

package rollouttest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tendril/firmware-tools/release"
	"tendril/firmware-tools/rollout"
	"tendril/hub/api"
	"tendril/hub/channels/channeltest"
	"tendril/hub/channels/webhook"
	"tendril/hub/rollouts"
	"tendril/internal/store"
	"tendril/simulations/releases"
	"tendril/simulations/rig"
)

type site struct {
	*rig.Hub
	*releases.Maker
}

func newSite(t *testing.T, nodes ...string) site {
	t.Parallel()
	s := site{rig.StartHub(t, ""), releases.New(t)}
	for _, name := range nodes {
		s.StartEdge(name, "labels: [lab]\n"+s.Trust())
	}
	return s
}

func (s site) firmware(words string, more ...string) rig.Output {
	return s.CLI(append(strings.Fields("firmware "+words), more...)...)
}

func (s site) start(version string, more ...string) rig.Output {
	return s.firmware("rollout start "+version+" --on lab --steady 1ms --soak 0s --yes --json", more...)
}

func (s site) runs(node string) string { return s.Node(node).Manifest.Update.Version }

// order writes a signed order to go back, and returns its path.
func (s site) order(t *testing.T, from, to string) string {
	path := filepath.Join(t.TempDir(), "order")
	rig.Write(t, path, string(s.Order(from, to)))
	return path
}

// warnsOf fails unless the doctor names just these rollouts.
func (s site) warnsOf(t *testing.T, ids ...string) {
	t.Helper()
	said := s.CLI("doctor").Stdout
	missing := func(id string) bool { return !strings.Contains(said, "`tendril firmware rollout status "+id+"`") }
	if strings.Count(said, "firmware rollout status") != len(ids) || slices.ContainsFunc(ids, missing) {
		t.Errorf("the doctor should warn of the rollouts %v, and says:\n%s", ids, said)
	}
}

func idOf(out rig.Output) string { return rig.JSON[rollouts.Status](out).ID }

func TestPublishing(t *testing.T) {
	s := newSite(t)
	first := s.Good("901.0.0")
	s.firmware("publish", first.Path, first.Path+release.Suffix).Exits(0, "901.0.0", "default")
	s.firmware("publish", first.Path).OK()
	s.firmware("publish", s.Program("901.0.0", "lean", func(r *release.Release) { r.Flavour = "lean" }).Path).OK()
	s.firmware("publish", s.Crashing("v901.0.0").Path).Exits(1, "another program has been published")

	changed := s.Good("901.0.1")
	rig.Write(t, changed.Path, strings.ToUpper(rig.Read(changed.Path))+"\n")
	s.firmware("publish", changed.Path).Exits(1, "checksum")
	rig.Write(t, changed.Path+release.Suffix, string(s.Order("901.0.1", "901.0.0")))
	s.firmware("publish", changed.Path).Exits(1, "order to go back")
	rig.Check(t, os.Remove(changed.Path+release.Suffix))
	s.firmware("publish", changed.Path).Exits(1, "firmware sign")

	s.firmware("releases list").Exits(0, "default", "lean")
	s.firmware("releases remove 901.0.1").Exits(1, "no release")
	s.firmware("releases remove v901.0.0").Exits(0, "Removed", "lean")
	s.firmware("releases list").Exits(0, "No release")
	if left, err := os.ReadDir(filepath.Join(s.Home, "releases")); err != nil || len(left) > 0 {
		t.Errorf("left are %v, %v", left, err)
	}
}

func TestNothingIsSentWithoutAPersonsYes(t *testing.T) {
	s := newSite(t, "plain")
	owner := strings.TrimSpace(s.CLI("approvals", "keygen", filepath.Join(t.TempDir(), "key")).OK().Stdout)
	s.StartEdge("owned", "labels: [lab, vault]\nguard: {owners: ["+owner+"]}\n"+s.Trust())
	s.StartEdge("denying", "labels: [lab]\nguard: {rules: [{command: update.install, tier: deny}]}\n"+s.Trust())
	s.StartEdge("keyless", "labels: [lab]")
	s.firmware("publish", s.Good("901.0.0").Path).OK()
	s.firmware("publish", s.Program("902.0.0", "x", func(r *release.Release) { r.Platform = "plan9/mips" }).Path).OK()

	s.firmware("rollout start 901.0.0 --on lba --yes").Exits(1, `no node has the labels "lba"`)
	s.firmware("rollout start 901.0.0 --on vault --yes").Exits(1, "guard.owners")
	s.firmware("rollout start 901.0.0 --on lab --wave 0 --yes").Exits(2, "a wave must be")
	s.firmware("rollout start 901.0.0 --on lab --patience 1m --yes").Exits(1, "patience")
	s.firmware("rollout start 902.0.0 --on lab --yes").Exits(1, "has not been published for")
	s.firmware("rollout start 903.0.0 --on lab --yes").Exits(1, "no release")
	s.firmware("rollout start 901.0.0 --on lab").Exits(1, "needs confirmation")
	s.firmware("rollout start 901.0.0 --on lab --dry-run --yes").Exits(0, "1 of the 4 nodes", "owned (it has guard.owners", "denying (its guard denies", "keyless (it takes no updates")

	token := rig.JSON[struct{ Token string }](s.CLI("tokens", "create", "script", "--role", "operator", "--json").OK()).Token
	script := s.Command("firmware", "rollout", "start", "901.0.0", "--on", "lab", "--yes")
	script.Env = append(script.Env, "TENDRIL_TOKEN="+token)
	rig.Run(t, script).Exits(1, "only a person")
	s.firmware("rollout list").Exits(0, "There has been no rollout")

	// The limit on media may take the hub's upload at any time.
	rig.Check(t, os.RemoveAll(filepath.Join(s.Home, "files")))
	id := idOf(s.start("901.0.0").OK())
	s.firmware("rollout status", id).Exits(0, "finished (1 done, 3 skipped)")
	var trail []string
	for _, entry := range rig.JSON[[]struct{ Action, Trace, By, Tier string }](s.CLI("audit", "--json").OK()) {
		if entry.Trace == id {
			trail = append(trail, strings.TrimSpace(entry.Action+" "+entry.By+" "+entry.Tier))
		}
	}
	if got := strings.Join(trail, "; "); got != "rollout.start operator high; call.send operator high; call operator high; rollout.finish" {
		t.Errorf("the audit log has: %s", got)
	}
}

func TestAStoppedRolloutIsRetriedOrOvertaken(t *testing.T) {
	s := newSite(t, "a", "b")
	s.firmware("publish", releases.New(t).Good("901.0.0").Path).OK()
	first := idOf(s.start("901.0.0").Exits(1, "the canary a failed", "not trusted"))
	s.warnsOf(t, first)
	s.firmware("releases remove 901.0.0").Exits(1, "still needs")
	s.firmware("rollout resume", first).Exits(1, "not trusted", "needs confirmation")
	s.firmware("rollout pause", first).Exits(1, "stopped")
	s.firmware("publish", s.Good("901.0.0").Path).OK()
	s.firmware("rollout resume --retry --yes", first).Exits(0, "finished (2 done)")

	s.firmware("publish", s.Crashing("902.0.0").Path, s.Good("903.0.0").Path).OK()
	bad := idOf(s.start("902.0.0").Exits(1, "cannot find its feet"))
	s.warnsOf(t, bad)
	s.start("903.0.0").OK()
	s.warnsOf(t)
	s.firmware("rollout resume --retry --yes", bad).Exits(1, "taken over by the rollout")

	s.start("901.0.0").Exits(1, "needs a signed order")
	down := idOf(s.start("901.0.0", "--order", s.order(t, "903.0.0", "901.0.0")).OK())
	if s.runs("a") != "901.0.0" || s.runs("b") != "901.0.0" {
		t.Fatalf("the nodes run %s and %s", s.runs("a"), s.runs("b"))
	}
	if s.firmware("rollout back --yes", down).Exits(0, "rolled back (2 done)"); s.runs("b") != "903.0.0" {
		t.Errorf("b runs %s", s.runs("b"))
	}
}

func TestTheDoctorLeavesARolloutThatWasCancelledOrRolledBack(t *testing.T) {
	s := newSite(t, "a")
	s.StartEdge("b", "labels: [lab]\n"+releases.New(t).Trust())
	s.firmware("publish", s.Good("901.0.0").Path, s.Crashing("902.0.0").Path).OK()
	half := idOf(s.start("901.0.0").Exits(1, "not trusted"))
	s.warnsOf(t, half)
	s.firmware("rollout back --yes --order", s.order(t, "901.0.0", "dev"), half).Exits(0, "rolled back")
	s.warnsOf(t)

	bad := idOf(s.start("902.0.0").Exits(1, "cannot find its feet"))
	s.warnsOf(t, bad)
	s.firmware("rollout cancel", bad).Exits(0, "cancelled")
	s.warnsOf(t)
}

func TestARestoredRolloutWaitsForAPerson(t *testing.T) {
	s := newSite(t, "a")
	s.CLI("halt", "a").OK()
	s.firmware("publish", s.Good("901.0.0").Path).OK()
	id := idOf(s.start("901.0.0").OK())
	s.Stop()
	db, err := store.Open(filepath.Join(s.Home, "store"), store.Large)
	rig.Check(t, err)
	_, err = rollouts.Void(db)
	rig.Check(t, err)
	rig.Check(t, db.Close())
	s.Start()
	if r := rig.Do(s.Hub, api.GetRollout, api.Identified{ID: id}); r.Phase != rollout.Paused {
		t.Errorf("it is %s", r.State)
	}
	s.firmware("rollout cancel", id).Exits(0, "cancelled (1 skipped)")
	s.firmware("rollout back --yes", id).Exits(1, "nothing to roll back")
	s.firmware("releases remove 901.0.0").OK()
}

func TestARolloutFollowsARenameAndPassesOverAReplacement(t *testing.T) {
	s := newSite(t, "a")
	config := "labels: [lab]\n" + s.Trust()
	renamed, replaced := s.StartEdge("b", config), s.StartEdge("c", config)
	for _, e := range []*rig.Edge{renamed, replaced} {
		e.Stop()
		s.AwaitOnline(e.Name, false)
	}
	s.firmware("publish", s.Good("901.0.0").Path).OK()
	id := idOf(s.start("901.0.0").OK())

	s.CLI("nodes", "rename", "b", "barn").OK()
	s.StartEdge("b", config)
	fresh := rig.NewEdge(t, "c", t.TempDir(), config)
	fresh.CLI("join", s.CLI("nodes", "invite", "--replace", "c").OK().Stdout).OK()
	fresh.Spawn()
	renamed.Spawn()
	s.AwaitOnline("barn", true)
	s.firmware("rollout status --follow", id).Exits(0, "2 done, 1 skipped", "barn done")
	s.firmware("rollout status", id).Exits(0, "taken its place")
	if s.runs("barn") != "901.0.0" || s.runs("b") == "901.0.0" {
		t.Errorf("the renamed node runs %s, and the newcomer with its old name %s", s.runs("barn"), s.runs("b"))
	}
}

func TestATrialThatRunsOutWhileTheHubIsDownIsRepeated(t *testing.T) {
	s := newSite(t)
	e := s.StartEdge("a", "labels: [lab]\n"+s.Trust())
	once := filepath.Join(e.World, "tried")
	s.firmware("publish", s.Script("901.0.0", "[ -e "+once+" ] || { echo yes >"+once+"; until [ -e "+once+"-on ]; do sleep 0.02; done; }\n"+s.RunEdge()).Path).OK()
	id := idOf(s.start("901.0.0", "--within", "3s", "--detach").OK())
	e.AwaitValue("tried", "yes")
	s.Kill()
	e.Set("tried-on", "")
	e.AwaitLog("rolled back")
	s.Start()
	s.AwaitOnline("a", true)
	s.firmware("rollout status --follow", id).Exits(0, "finished (1 done)")
}

func TestAnOwnerHearsOfAStop(t *testing.T) {
	t.Parallel()
	posts := make(chan webhook.Outbound, 8)
	chat := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var out webhook.Outbound
		_ = json.NewDecoder(r.Body).Decode(&out)
		posts <- out
	}))
	defer chat.Close()
	s := site{rig.StartHub(t, `owners: ["webhook:boss"]`+"\nchannels: [{type: webhook, inboundSecret: sixteen-letters-or-more, url: "+chat.URL+"}]"), releases.New(t)}
	s.StartEdge("a", "labels: [lab]\n"+s.Trust())
	s.firmware("publish", s.Crashing("901.0.0").Path).OK()
	id := idOf(s.start("901.0.0").Exits(1))
	if told := channeltest.Next(t, posts, "word of the stop").Text; !strings.Contains(told, "cannot find its feet") || !strings.Contains(told, id) {
		t.Errorf("the owner was told %q", told)
	}
	s.warnsOf(t, id)
	s.CLI("nodes", "revoke", "a").OK() // which leaves it nothing to go on with
	s.warnsOf(t)
}
