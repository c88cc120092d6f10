//go:build unix

package clustertest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tendril/hub/audit"
	"tendril/hub/sessions"
	"tendril/hub/settings"
	"tendril/simulations/rig"
)

func TestAClustersBackupBecomesOneHubOrANewCluster(t *testing.T) {
	s, file := newSite(t, obedient), filepath.Join(t.TempDir(), "cluster.zip")
	a, b := s.start("a"), s.start("b")
	s.edge("pi", a)
	b.CLI("agent", "-m", "before", "--id", "first").OK()
	b.CLI("backup", file).OK()
	b.Stop()
	b.CLI("backup", file).Exits(1, "ask that one")
	a.Stop()
	rig.Check(t, os.RemoveAll(a.Home)) // so the last leader's config is out of reach
	stopped := filepath.Join(t.TempDir(), "stopped.zip")
	b.CLI("backup", stopped).OK()
	restore := func(file string) *rig.Hub {
		h := rig.NewHub(t, filepath.Join(t.TempDir(), "home"), "")
		rig.Check(t, os.RemoveAll(h.Home))
		h.CLI("restore", file).Exits(0, "tendril cluster move")
		return h
	}
	carriesOn := func(h *rig.Hub) {
		h.Start()
		h.CLI("agent", "--id", "first").Exits(0, "you said before")
		h.CLI("agent", "-m", "after").Exits(0, "you said after")
		h.CLI("nodes", "list").Exits(0, "pi")
	}

	single := restore(file)
	rig.Write(t, settings.Path(single.Home), rig.Model(s.model.URL))
	carriesOn(single)

	again := restore(stopped)
	again.CLI("cluster", "move").Exits(1, "would be overwritten")
	fresh := &site{t: t, nats: s.nats, shared: t.TempDir(), model: s.model}
	c := fresh.enlist("a", again)
	rig.Write(t, settings.Path(c.Home), strings.Replace(c.config, "replicas:", "name: second, replicas:", 1))
	c.CLI("cluster", "move").OK()
	carriesOn(c.Hub)
	c.CLI("audit").Exits(0, "backup", "restore")
	report := rig.JSON[audit.Report](c.CLI("audit", "verify", "--json").OK())
	if said := fresh.transcript("main", sessions.User); len(said) != 2 || report.Hubs["a"].Seq == 0 {
		t.Errorf("said %+v, report %+v", said, report)
	}
}
