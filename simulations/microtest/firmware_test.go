//go:build real && linux

package microtest

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"tendril/simulations/cable"
	"tendril/simulations/rig"
)

func TestRealFirmwarePassesTheWireVectors(t *testing.T) {
	command := exec.Command(peer(t, "micropython"), "testdata/vectors.py", "../../nodeproto/testdata/vectors.json")
	command.Env = []string{"MICROPYPATH=../../firmware-tools/micropython/board"}
	rig.Run(t, command).Exits(0, "all hold")
}

func TestRealBoardReadsAndSetsWithinItsLimits(t *testing.T) {
	t.Parallel()
	b := startBoard(t, devices)
	b.AwaitLog("watchdog armed")
	if levels, _ := b.writes(14); !slices.Equal(levels, []int{1}) {
		t.Errorf("an active-low relay started with %v", levels)
	}
	b.set("2", 1)
	if age := time.Since(*b.awaitReading("door.value", true).Time); age.Abs() > 10*time.Second {
		t.Errorf("a board with no date dated a reading %v ago", age)
	}
	b.set("26", 65535)
	b.call("sensor.read", "device=soil").Exits(0, `"value": 1`)
	b.call("sensor.read", "device=air").Exits(1, "unavailable")
	b.call("sensor.read", "device=25").Exits(1, "unknown_device")
	b.call("output.set", "device=lock", "value=on").Exits(1, "denied")
	b.call("output.set", "device=heater", "value=on").Exits(1, "minOff")
	b.call("output.set", "device=pump", "value=0.5").Exits(1, "only on or off")
	b.call("output.set", "device=fan", "value=0.9").Exits(1, "interlock")
	b.call("output.set", "device=fan", "value=0.5").OK()
	b.awaitPin(16, 32768)
	b.call("output.set", "device=pump", "value=on").Exits(1, "while fan is")
	b.call("output.set", "device=fan", "value=off").OK()

	b.call("output.set", "device=pump", "value=on").OK()
	b.awaitReading("pump.value", true)
	b.set("dht", 21.5)
	b.set("skip", 6*time.Minute.Milliseconds())
	b.awaitReading("air.temperature", 21.5)
	rig.Await(t, "the pump to be set again", func() bool { return b.call("output.set", "device=pump", "value=on").Code == 0 })
	b.set("skip", 10*time.Minute.Milliseconds())
	b.awaitPin(15, 0)
	b.awaitEvent("pump.maxOn")

	// Twice round the ticks, in steps that a running board would notice.
	for day := int64(4); day <= 28; day += 4 {
		b.set("dht", day)
		b.set("skip", day*24*time.Hour.Milliseconds())
		b.awaitReading("air.temperature", float64(day))
	}
	rig.Await(t, "a pulse", func() bool { return b.call("output.set", "device=heater", "value=on", "for=50ms").Code == 0 })
	b.awaitPin(17, 0)
	if levels, _ := b.writes(17); !slices.Equal(levels, []int{0, 1, 0}) {
		t.Errorf("after 28 days a pulse wrote %v", levels)
	}
}

func TestRealPulseEndsOnTimeWhileTheNetworkBlocks(t *testing.T) {
	t.Parallel()
	b := startBoard(t, devices)
	b.set("lookup", 4000)
	b.call("output.set", "device=opener", "value=on", "for=1.5s").OK()
	b.cable.Set(cable.Condition{Cut: true})
	b.awaitPin(14, 1)
	if levels, times := b.writes(14); !slices.Equal(levels, []int{1, 0, 1}) || times[2]-times[1] < 1490 || times[2]-times[1] > 3000 {
		t.Errorf("the pin was set to %v at %v", levels, times)
	}
}

func TestRealLateCallDoesNotRun(t *testing.T) {
	t.Parallel()
	b := startBoard(t, devices)
	b.call("sensor.read", "device=door").OK()
	b.set("skip", 5500) // to the board, every call has now been that long on its way
	b.call("output.set", "device=pump", "value=on").Exits(1, "expired", "not_run")
	if levels, _ := b.writes(15); !slices.Equal(levels, []int{0}) {
		t.Errorf("the pump was set to %v", levels)
	}
}

func TestRealHaltOutlivesAResetAndRevokingMakesSafe(t *testing.T) {
	t.Parallel()
	b := startBoard(t, devices)
	b.call("output.set", "device=pump", "value=on").OK()
	b.hub.CLI("halt", "shed").OK()
	b.awaitPin(15, 0)
	b.hub.CLI("resume", "shed").OK()

	// A halt that the hub knows nothing of can only have come from the board's flash.
	b.Kill()
	b.hub.AwaitOnline("shed", false)
	if kept := rig.Read(filepath.Join(b.flash, "tendril/halt.json")); !strings.Contains(kept, `"halted": false`) || strings.Contains(kept, `"epoch": 0`) {
		t.Errorf("the board kept %s", kept)
	}
	b.edit("halt.json", "false", "true")
	b.Spawn()
	b.hub.AwaitOnline("shed", true)
	b.call("output.set", "device=pump", "value=on").Exits(1, "halted")
	b.hub.CLI("resume", "shed").OK()
	b.call("output.set", "device=pump", "value=on").OK()
	b.awaitPin(15, 1)
	b.hub.CLI("nodes", "revoke", "shed").OK()
	b.awaitPin(15, 0)
}

func TestRealNewBoardTakesAnOldOnesPlace(t *testing.T) {
	t.Parallel()
	b := startBoard(t, devices)
	b.awaitEvent("board.started")
	b.hub.CLI("nodes", "rename", "shed", "hut").OK()
	b.hub.CLI("halt", "hut") // it holds even if the board is away and cannot confirm it
	fresh, file := filepath.Join(t.TempDir(), "flash"), filepath.Join(b.world, "new.yaml")
	rig.Write(t, file, "board: pico-w\ndevices: [{id: pump, driver: gpio, pin: 15, writable: true}]\n"+wifi)
	replace := func(name string) rig.Output {
		return b.hub.CLI("firmware", "flash", name, file, "--replace", "--out", fresh, "--address", b.hub.Nodes)
	}
	replace("hat").Exits(1, "unknown node")
	replace("hut").OK()
	b.AwaitLog("the hub does not know this board")
	b.Kill()

	b.Argv[len(b.Argv)-1] = fresh
	b.Spawn()
	b.hub.AwaitOnline("hut", true)
	b.hub.CLI("nodes", "list", "--on", "garden").Exits(0, "hut")
	b.hub.CLI("call", "hut", "output.set", "device=pump", "value=on").Exits(1, "halted")
	rig.Await(t, "the starts of both boards in one history", func() bool {
		return strings.Count(b.hub.CLI("events", "--name", "board.started", "--json").OK().Stdout, `"hut"`) == 2
	})
}

func TestRealFullestBoardReportsWhatAnOutageCost(t *testing.T) {
	t.Parallel()
	config := "board: pico-w\ndevices:\n"
	for pin := range 16 {
		config += fmt.Sprintf("  - {id: input%d, driver: gpio, pin: %[1]d, every: 20ms, about: %s}\n", pin, strings.Repeat("x", 150))
	}
	b := startBoard(t, config)
	b.awaitEvent("board.started")
	b.awaitReading("input15.value", false)
	b.set("radio", "off")
	b.cable.Set(cable.Condition{Cut: true})
	b.hub.AwaitOnline("shed", false)
	// Each leap makes the board repeat its 16 readings, and give up on the Wi-Fi or on a wait.
	leap := 0
	rig.Await(t, "many tries", func() bool {
		leap++
		b.set("skip", leap*61_000)
		return strings.Count(b.Log(), "cannot join the Wi-Fi") >= 16
	})
	b.set("15", 1)
	b.cable.Set(cable.Condition{})
	b.set("radio", "on")
	b.set("skip", (leap+1)*61_000)
	b.awaitReading("input15.value", true)
	var gap struct {
		Readings int
		From, To time.Time
	}
	rig.Check(t, json.Unmarshal(b.awaitEvent("outbox.gap").Data, &gap))
	if gap.Readings == 0 || gap.From.IsZero() || gap.To.Before(gap.From) {
		t.Errorf("the gap is %+v", gap)
	}
	if strings.Contains(b.Log(), "correct horse") {
		t.Error("the board printed the Wi-Fi password")
	}
}

func TestRealBoardRefusesWrongFiles(t *testing.T) {
	t.Parallel()
	b := newBoard(t)
	b.write(devices+wifi, "--out", b.flash, "--address", b.hub.Nodes).OK()
	b.edit("identity.json", `"pin":"....`, `"pin":"wrong`)
	b.Spawn()
	b.AwaitLog("its key is different")
	b.AwaitLog("no link")
	if b.Kill(); b.hub.Node("shed").Online || strings.Contains(b.Log(), "connected") {
		t.Error("the board talked to a server with another key")
	}
	rig.Write(t, filepath.Join(b.flash, "tendril.pause"), "")
	start := func() rig.Output {
		command := exec.Command(b.Argv[0], b.Argv[1:]...)
		command.Env = b.Env
		return rig.Run(t, command)
	}
	if printed := start().Exits(0, "paused", "pin 14 = 1").Stdout; strings.Contains(printed, "watchdog") {
		t.Error("a paused board armed its watchdog")
	}
	rig.Check(t, os.Remove(filepath.Join(b.flash, "tendril.pause")))
	b.edit("config.json", `"pin":2,`, `"pin":25,`)
	start().Exits(1, "pin 25 is not on this board's allowlist")
	b.edit("config.json", "RP2040", "ESP32")
	start().Exits(1, "these files are for an ESP32")
	b.edit("config.json", "shed", "barn")
	start().Exits(1, "this board is shed")
}
