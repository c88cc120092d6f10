package labtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tendril/sensors/tty/ttytest"
	"tendril/simulations/rig"
)

func TestScriptCommandUnderTheGuard(t *testing.T) {
	hub := rig.StartHub(t, "")
	const sorter = `driver: script, run: [sort, -o, "{output}", "{list}"], command: {name: lab.sort, summary: Sort lines, args: [{name: list, type: file}], output: sorted.txt}`
	node := hub.StartEdge("lab", `
devices:
  - {id: free, `+sorter+`}
  - {id: guarded, `+sorter+`}
  - {id: show, driver: script, run: [cat, "{path}"], command: {name: lab.show, summary: Show a file, args: [{name: path}]}}
  - {id: stir, driver: script, run: [sh, -c, 'echo $$ >$WORLD/pid; exec sleep 600'], command: {name: lab.stir, summary: Stir}, timeout: 10m}
guard:
  rules: [{command: lab.sort, device: guarded, tier: high}]
`)
	node.Set("list", "b\na\n")
	sort := func(more ...string) rig.Output {
		return hub.CLI(append([]string{"call", "lab", "lab.sort", "list=@" + filepath.Join(node.World, "list"), "--out", filepath.Join(node.World, "out")}, more...)...)
	}
	sort("device=guarded").Exits(1, "--yes")
	sort("device=guarded", "--yes").OK()
	sort("device=free").OK()
	node.AwaitValue("out", "a\nb")

	node.Set("note", "for anyone")
	hub.CLI("call", "lab", "lab.show", "path="+filepath.Join(node.World, "note")).Exits(0, "for anyone")
	hub.CLI("call", "lab", "lab.show", "path="+filepath.Join(node.Home, "node.key")).Exits(1, "Permission denied")
	hub.CLI("call", "lab", "lab.show", "path="+filepath.Join(hub.Home, "token")).Exits(1, "Permission denied")

	stirring := rig.Begin(t, hub.Command("call", "lab", "lab.stir"))
	rig.Await(t, "the program to start", func() bool { return node.Get("pid") != "" })
	hub.CLI("halt").OK()
	stirring().Exits(1, "halt")
	rig.Await(t, "the program to die", func() bool {
		_, err := os.Stat("/proc/" + node.Get("pid"))
		return err != nil
	})
	sort("device=free").Exits(1, "halt")
}

func TestSerialReadingDrivesAReflexBesideHungDrivers(t *testing.T) {
	hub := rig.StartHub(t, "")
	node := hub.StartEdge("lab", `
devices:
  - {id: stuck, driver: script, run: [sleep, 600], timeout: 9s}
  - {id: dumb, driver: serial, port: $WORLD/dumb, query: "READ?", timeout: 4s}
  - {id: temp, driver: serial, port: $WORLD/tty, baud: 115200, unit: "°C", silence: 1h}
  - {id: fan, driver: file, path: $WORLD/fan, writable: true, safe: 0}
reflexes:
  - id: hot
    when: temp.value > 30
    do: [{command: output.set, args: {device: fan, value: 1}}]
    undo: [{command: output.set, args: {device: fan, value: 0}}]
`)
	dumb := ttytest.Plug(t, filepath.Join(node.World, "dumb"))
	rig.Check(t, dumb.SetReadDeadline(time.Now().Add(rig.Patience)))
	_, err := dumb.Read(make([]byte, 1)) // the node is now waiting for an answer that never comes
	rig.Check(t, err)
	for _, reading := range []string{"31.5", "32.5"} {
		cable := ttytest.Plug(t, filepath.Join(node.World, "tty"))
		rig.Await(t, "the fan to follow "+reading, func() bool {
			fmt.Fprintf(cable, "booting\r\n%s C\r\n", reading)
			return node.Get("fan") == "1"
		})
		node.CLI("check").Exits(0, "tty: in use")
		hub.CLI("call", "lab", "sensor.read", "device=temp").Exits(0, reading)
		cable.Unplug()
		node.AwaitValue("fan", "0") // a reflex whose reading is gone is undone
		hub.CLI("call", "lab", "sensor.read", "device=temp").Exits(1, "unavailable")
	}
	if n := strings.Count(node.Log(), "is not a number"); n != 1 {
		t.Errorf("the bad line was logged %d times", n)
	}
}
