//go:build unix

package clustertest

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"tendril/hub/audit"
	"tendril/hub/settings"
	"tendril/hub/space"
	"tendril/internal/blob"
	"tendril/simulations/rig"
)

func TestCommandsThatNeedNoHubLookAtTheSharedFolder(t *testing.T) {
	s := newSite(t, obedient)
	s.more = "skills: {extraDirs: [more]}\n"
	rig.Write(t, filepath.Join(s.shared, "more/water/SKILL.md"), "---\nname: water\ndescription: Opens the valve.\n---\nOpen it.\n")
	a := s.start("a")
	a.Stop()

	key := filepath.Join(s.shared, "tls.key")
	rig.Check(t, os.Chmod(s.shared, 0o755))
	rig.Check(t, os.Chmod(key, 0o644))
	a.CLI("security", "audit").Exits(1, key+" is open to other users")
	if out := a.CLI("security", "audit", "--fix").Exits(0, key+": mode 0644 is now 0600"); strings.Contains(out.Stdout, "open to other users") {
		t.Error(out.Stdout)
	}

	// A shell need not have the hub's secrets.
	rig.Write(t, settings.Path(a.Home), strings.Replace(a.config, "replicas:", "user: u, password: '${UNSET}', replicas:", 1))
	a.CLI("sandbox", "explain").Exits(0, "Folder         "+filepath.Join(s.shared, "workspace"))
	a.CLI("skills", "info", "water").Exits(0, "Opens the valve.")
	a.CLI("cluster", "move").Exits(1, "variable that is not set")
	file := filepath.Join(t.TempDir(), "backup.zip")
	a.CLI("backup", file).Exits(1, "variable that is not set")

	// Neither half of a cluster passes for a backup without the other.
	rig.Write(t, settings.Path(a.Home), strings.Replace(a.config, "replicas:", "name: typo, replicas:", 1))
	a.CLI("backup", file).Exits(1, "no hub has led")
	rig.Write(t, settings.Path(a.Home), strings.Replace(a.config, s.shared, t.TempDir(), 1))
	a.CLI("backup", file).Exits(1, "is the volume mounted?")

	rig.Write(t, settings.Path(a.Home), strings.Replace(a.config, s.shared, s.shared+"-gone", 1))
	a.CLI("sandbox", "explain").Exits(1, "is the volume mounted?")
	a.CLI("security", "audit").Exits(1, "is the volume mounted?")
}

func TestLimitsAndRemovalsShowAtAnyHub(t *testing.T) {
	s := newSite(t, obedient)
	s.more = "disk: {transcripts: {maxAge: 30d}, audit: {maxAge: 90d}}\n"
	former := audit.New(filepath.Join(s.shared, audit.HubsFolder, "former"), slog.Default())
	synctest.Test(t, func(t *testing.T) {
		former.Record(audit.Entry{Action: "halt"})
		time.Sleep(24 * time.Hour)
		former.Record(audit.Entry{Action: "resume"})
		rig.Check(t, errors.Join(former.Expire(blob.Limit{MaxSize: 1}), former.Close()))
	})
	a := s.start("a")
	a.CLI("audit", "verify").Exits(0, "chain of former says that entries up to 1 were removed")
	a.CLI("agent", "-m", "/reset").Exits(0, "up to an age of 30d")
	parts := rig.JSON[space.Report](a.CLI("disk", "--json").OK()).Parts
	if !slices.ContainsFunc(parts, func(p space.Part) bool { return p.Limit == "90d" && p.Size > 0 }) {
		t.Errorf("the audit log's size is not beside its limit in %+v", parts)
	}
}
