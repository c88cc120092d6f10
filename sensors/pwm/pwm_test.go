package pwm_test

import (
	"testing"
	"testing/synctest"

	"tendril/sensors"
	"tendril/sensors/board"
	"tendril/sensors/board/boardtest"
	"tendril/sensors/pwm"
	"tendril/sensors/sensorstest"
)

type output interface {
	sensors.Output
	sensors.Sensor
	sensors.Prober
}

func newChip(t *testing.T) (root, chip board.Dir) {
	root = boardtest.Root(t, boardtest.Files{
		"sys/class/pwm/pwmchip2":                  "->../../devices/98000.pwm/pwm/pwmchip2",
		"sys/devices/98000.pwm/pwm/pwmchip2/npwm": "2", "sys/devices/98000.pwm/pwm/pwmchip2/export": "",
	})
	return root, root.In("sys/class/pwm/pwmchip2")
}

func export(t *testing.T, chip board.Dir, polarity string) {
	boardtest.Plug(t, chip.In("pwm1"), boardtest.Files{"period": "0", "duty_cycle": "0", "enable": "0", "polarity": polarity})
}

func expect(t *testing.T, chip board.Dir, want string) {
	t.Helper()
	if got := chip.Text("pwm1/duty_cycle") + " of " + chip.Text("pwm1/period"); got != want || chip.Text("pwm1/enable") != "1" {
		t.Errorf("the channel is at %s, enable is %s; want %s, enabled", got, chip.Text("pwm1/enable"), want)
	}
}

func TestLevels(t *testing.T) {
	for _, c := range []struct{ options, polarity, want string }{
		{"chip: pwmchip2", "normal", "250000 of 1000000"},
		{"chip: 2, frequency: 25000, percent: true", "normal", "100 of 40000"},
		{"chip: 98000.pwm, inverted: true", "normal", "750000 of 1000000"},
		{"chip: 2", "inversed", "750000 of 1000000"},
		{"chip: 2, inverted: true", "inversed", "250000 of 1000000"},
	} {
		root, chip := newChip(t)
		export(t, chip, c.polarity)
		out := sensorstest.Open[output](t, pwm.Opener(root), t.TempDir(), "{channel: 1, "+c.options+"}")
		if err := out.Set(t.Context(), 0.25); err != nil {
			t.Fatal(err)
		}
		boardtest.Says(t, out.Set(t.Context(), 101), "must be from 0 to")
		expect(t, chip, c.want)
		boardtest.Reads(t, out, sensors.Values{"value": 0.25})
	}
}

func TestOnlySettingExportsAndAReplugRestoresTheLevel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root, chip := newChip(t)
		out := sensorstest.Open[output](t, pwm.Opener(root), t.TempDir(), "{chip: 2, channel: 1}")
		boardtest.Fails(t, out, "not running")
		if _, err := out.Probe(t.Context()); err != nil || chip.Text("export") != "" {
			t.Fatalf("Probe() = %v, and export holds %q", err, chip.Text("export"))
		}
		set := make(chan error)
		go func() { set <- out.Set(t.Context(), 0.5) }()
		synctest.Wait()
		if chip.Text("export") != "1" {
			t.Errorf("export holds %q", chip.Text("export"))
		}
		export(t, chip, "normal")
		if err := <-set; err != nil {
			t.Fatal(err)
		}

		boardtest.Unplug(t, chip)
		boardtest.Fails(t, out, "there is no PWM chip")
		boardtest.Plug(t, chip, boardtest.Files{"npwm": "2"})
		export(t, chip, "normal")
		boardtest.Reads(t, out, sensors.Values{"value": 0.5})
		expect(t, chip, "500000 of 1000000")
	})
}

func TestBadOptions(t *testing.T) {
	root, _ := newChip(t)
	open, dir := pwm.Opener(root), t.TempDir()
	boardtest.Refuses(t, open, map[string]string{"{}": "needs a chip", "{chip: 0, channel: -1}": "channel must", "{chip: 0, frequency: 0}": "frequency must"})

	first := sensorstest.Open[output](t, open, dir, "{chip: 2, channel: 2}")
	second := sensorstest.Config(t, dir, "{chip: pwmchip2, channel: 2}")
	second.ID = "second"
	_, err := open(second)
	boardtest.Says(t, err, "already used by the device test")
	boardtest.Fails(t, first, "has 2 channels")
}
