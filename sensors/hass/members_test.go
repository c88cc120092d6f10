package hass

import (
	"log/slog"
	"path/filepath"
	"testing"
)

func remember(dir string) *driver {
	d := &driver{options: options{Prefix: "ha"}, id: "home", log: slog.New(slog.DiscardHandler)}
	d.memory = memory{path: filepath.Join(dir, "adopted.json"), log: d.log}
	d.Remembered()
	return d
}

func (d *driver) hear(path, payload string) {
	d.memory.learn(map[string]string{path: payload})
	d.members = d.enrol()
}

func TestIDStaysWithTheTopicThatHasIt(t *testing.T) {
	dir := t.TempDir()
	d := remember(dir)
	expect := func(want string) {
		t.Helper()
		if sent, _, err := d.members["home.lamp"].Command(1); err != nil || len(d.members) != 1 || sent[0].Topic != want {
			t.Fatalf("of %d members, the lamp sends %v, %v; want the topic %s", len(d.members), sent, err, want)
		}
	}
	d.hear("switch/z", `{"name":"Lamp","uniq_id":"1","cmd_t":"lamp"}`)
	d.hear("switch/a", `{"name":"Oven","uniq_id":"1","cmd_t":"oven"}`)
	expect("lamp")
	d.memory.save()
	d = remember(dir)
	expect("lamp")
	d.hear("switch/z", "")
	expect("oven")
}

func TestCommandsMayNotGoToReservedTopics(t *testing.T) {
	for topic, adopted := range map[string]bool{
		"other/switch/tendril_hub/n-xpump-xvalue/set": false, "tendril/hub/status": false, "tendril/hub/status/n": false,
		"ha/switch/x/config": false, "ha/status": false,
		"ha/climate/boiler/set": true, "plug/config": true, "tendril/plug/set": true,
	} {
		d := remember(t.TempDir())
		d.hear("light/l", `{"cmd_t":"l","bri_cmd_t":"`+topic+`"}`)
		if got := len(d.members) > 0; got != adopted {
			t.Errorf("with commands to %s, adopted is %v", topic, got)
		}
	}
}
