//go:build unix

package clustertest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tendril/hub/settings"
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

	rig.Write(t, settings.Path(a.Home), strings.Replace(a.config, s.shared, s.shared+"-gone", 1))
	a.CLI("sandbox", "explain").Exits(1, "is the volume mounted?")
	a.CLI("security", "audit").Exits(1, "is the volume mounted?")
}
