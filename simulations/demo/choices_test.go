package demo

import (
	"net"
	"path/filepath"
	"strings"
	"testing"

	"tendril/edge"
	"tendril/simulations/rig"
)

func TestPickAddress(t *testing.T) {
	usual, memo := rig.FreeAddress(), filepath.Join(t.TempDir(), "port")
	pick := func(chosen string) string {
		address, err := pickAddress(chosen, usual, memo)
		rig.Check(t, err)
		return address
	}
	if got := pick(""); got != usual {
		t.Fatalf("picked %s, though %s is free", got, usual)
	}
	taken, err := net.Listen("tcp", usual)
	rig.Check(t, err)
	moved := pick("")
	if moved == usual || pick(usual) != usual {
		t.Errorf("with %s taken, picked %s unasked and %s when asked for it", usual, moved, pick(usual))
	}
	rig.Check(t, taken.Close())
	if again, anyPort := pick(""), pick("127.0.0.1:0"); again != moved || anyPort != moved {
		t.Errorf("picked %s and %s, where the nodes know %s", again, anyPort, moved)
	}
}

func TestThisMachineOffersNoOutput(t *testing.T) {
	config := machineConfig([]edge.Hardware{
		{Path: "/dev/video0", Entry: "{id: cam0}"},
		{Path: "/sys/class/thermal/thermal_zone0/temp", Entry: "{id: temp0}", Passive: true},
		{Path: "/sys/class/leds/ACT/brightness", Entry: "{id: led0}"},
	})
	if !strings.Contains(config, "cam0") || !strings.Contains(config, "temp0") || strings.Contains(config, "led0") {
		t.Errorf("want the camera and the thermal zone, and no LED:\n%s", config)
	}
}
