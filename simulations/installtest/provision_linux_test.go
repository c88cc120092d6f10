package installtest

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"tendril/firmware-tools/release"
	"tendril/simulations/rig"
)

func asNotepadSaves(text string) string {
	saved, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))))
	return string(saved)
}

func TestABatchJoinsAtFirstBootOnceTheHubIsThere(t *testing.T) {
	t.Parallel()
	hub, dir := rig.StartHub(t, ""), t.TempDir()
	config, key, archive := filepath.Join(dir, "shed.yaml"), filepath.Join(dir, "key.pub"), filepath.Join(dir, "node.tar.gz")
	public, _, err := release.NewKey()
	rig.Check(t, err)
	rig.Write(t, key, asNotepadSaves("untrusted comment: releases\n"+public+"\n"))
	const about = "Bjørn's `id` $(id) \\n"
	rig.Write(t, config, asNotepadSaves("# the sheds\nLabels: farm\ndevices:\n  - id: system\n    driver: system\n    about: "+about+"\n"))
	hub.CLI("firmware", "provision", "--bundle", archive, "--dist", smallDist(t, "1.0.0"), "--config", config,
		"--count", "2", "--name", "shed-{serial}", "--label", "north", "--trust-releases", key, "--trust-config", public).OK()
	if info, err := os.Stat(archive); err != nil || info.Mode() != 0o600 {
		t.Fatalf("the bundle holds an invite, yet: %v, %v", info, err)
	}

	hub.Stop()
	install := "tar xzf " + archive + " && sh tendril-node/install.sh"
	first, second, third := newDevice(t), newDevice(t), newDevice(t)
	for _, d := range []device{first, second} {
		d.shell(install).OK()
		d.boot().AwaitLog("will keep trying")
	}
	hub.Start()
	// Both are this machine, and so have one serial.
	for _, node := range awaitOnline(t, hub, 2) {
		manifest := hub.Node(node.Name).Manifest
		if !strings.HasPrefix(node.Name, "shed-") || !slices.Equal(manifest.Labels, []string{"farm", "north"}) || manifest.Devices[0].About != about {
			t.Errorf("%s has %v and %+v", node.Name, manifest.Labels, manifest.Devices)
		}
		hub.CLI("call", node.Name, "device.info").OK()
	}
	if text := rig.Read(first.file("edge.yaml")); strings.Count(text, public) != 2 || !strings.Contains(text, "# the sheds") {
		t.Errorf("the config is:\n%s", text)
	}
	if rig.Read(first.file("firstboot.json")) != "" {
		t.Error("the invite is still on the device")
	}
	first.shell(install).Exits(0, "has joined already")

	third.shell("tar xzf "+archive+" && for f in tendril-node/tendril-edge-*; do echo >>$f; done; sh tendril-node/install.sh").Exits(1, "does not match its checksum")
	third.shell(install).OK()
	third.boot().AwaitLog("already used by all the 2 nodes")
}

func TestBadProvisioningLeavesNoInviteAndNoFile(t *testing.T) {
	t.Parallel()
	hub, dir, damaged := rig.StartHub(t, ""), t.TempDir(), smallDist(t, "1.0.0")
	out, config := filepath.Join(dir, "out"), filepath.Join(dir, "wrong.yaml")
	rig.Write(t, config, "devices:\n  - {id: a, driver: sistem}\n")
	archives, _ := filepath.Glob(filepath.Join(damaged, "*.tar.gz"))
	rig.Check(t, os.Truncate(archives[0], 40))
	for _, c := range []struct {
		args string
		code int
		want string
	}{
		{"--cloud-init OUT --config " + config, 1, "wrong.yaml:2"},
		{"--cloud-init OUT --config " + os.DevNull, 1, "is empty"},
		{"--cloud-init OUT --config OUT", 1, "no such file"},
		{"--cloud-init OUT --trust-releases " + config, 1, "minisign public key"},
		{"--cloud-init OUT --label a/b", 1, "the label"},
		{"--cloud-init OUT --expires 90d", 1, "30 days"},
		{"--cloud-init OUT/nowhere/file", 1, "no such file"},
		{"--cloud-init OUT --count 3 --name shed", 2, "{serial}"},
		{"--bundle OUT --dist " + damaged, 1, "checksum"},
		{"--count 2", 1, "no programs"},
	} {
		hub.CLI(strings.Fields("firmware provision "+strings.ReplaceAll(c.args, "OUT", out))...).Exits(c.code, c.want)
	}
	if _, err := os.Stat(out); err == nil || openInvites(hub) != 0 {
		t.Errorf("%d invites are open, and the file: %v", openInvites(hub), err)
	}
}
