//go:build real

package gpiotest

import (
	"runtime"
	"testing"
	"time"

	"github.com/warthog618/go-gpiocdev"
	"golang.org/x/sys/unix"

	"tendril/sensors"
	"tendril/sensors/board/boardtest"
	"tendril/sensors/sensorstest"
	"tendril/simulations/rig"
)

func watch(t *testing.T, options string) *sensorstest.Sink {
	return sensorstest.Watch(t, device[sensors.Watcher](t, "driver: gpio, "+options))
}

func expect(t *testing.T, sink *sensorstest.Sink, levels ...bool) {
	t.Helper()
	for i, want := range levels {
		if got := sink.NextReport()["value"]; got != want {
			t.Fatalf("report %d of %v is %v", i+1, levels, got)
		}
	}
}

func testNoGlitch(t *testing.T) {
	chip := newSim(t)
	var relay output
	if steps := chip.trace(func() {
		relay = device[output](t, "driver: gpio, pin: GPIO1, activeLow: true, writable: true")
		_, err := relay.Probe(t.Context())
		rig.Check(t, err)
		boardtest.Fails(t, relay, "has not been set")
	}); steps != "" || chip.info(1).Used {
		t.Errorf("opening, probing and reading took the line: %s", steps)
	}
	if steps := chip.trace(func() {
		rig.Check(t, relay.Set(t.Context(), 0))
		boardtest.Reads(t, relay, sensors.Values{"value": 0.0})
		rig.Check(t, relay.Set(t.Context(), 1))
		boardtest.Reads(t, relay, sensors.Values{"value": 1.0})
		boardtest.Says(t, relay.Set(t.Context(), 0.5), "takes 0 or 1")
	}); steps != "set 1, set 0" {
		t.Errorf("off and then on came out as %q", steps)
	}
}

func testPulses(t *testing.T) {
	chip := newSim(t)
	button := watch(t, "chip: header, line: 2, pull: up, activeLow: true")
	expect(t, button, false)
	for range 50 {
		chip.drive(2, false)
		chip.drive(2, true)
		expect(t, button, true, false)
	}

	// Outranking the kernel's interrupt thread makes a pulse that is over before it looks.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	rig.Check(t, unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: 99, Flags: unix.SCHED_FLAG_RESET_ON_FORK}, 0))
	chip.drive(2, false)
	chip.drive(2, true)
	rig.Check(t, unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_NORMAL}, 0))
	expect(t, button, true, false)
}

// The filtering is the kernel's, so it is enough that the kernel was asked.
func testDebounce(t *testing.T) {
	chip := newSim(t)
	door := watch(t, "pin: GPIO2, debounce: 20ms")
	expect(t, door, false)
	if line := chip.info(2).Config; line.DebouncePeriod != 20*time.Millisecond {
		t.Errorf("the kernel has the line as %+v", line)
	}
	for _, high := range []bool{true, false} {
		chip.drive(2, high)
		expect(t, door, high)
	}
}

func testCounting(t *testing.T) {
	chip := newSim(t)
	meter := watch(t, "chip: "+chip.name()+", line: 3, count: rising, window: 100ms")
	if first := meter.NextReport(); first["count"] != 0.0 || first["rate"] != nil {
		t.Errorf("before any window it reports %v", first)
	}
	for want := 1.0; want <= 3; want++ {
		chip.drive(3, true)
		chip.drive(3, false)
		report := meter.NextReport()
		for report["count"] == want-1 {
			report = meter.NextReport()
		}
		if report["count"] != want || report["rate"].(float64) <= 0 {
			t.Fatalf("pulse %v gives %v", want, report)
		}
	}
	if quiet := meter.NextReport(); quiet["count"] != 3.0 || quiet["rate"] != 0.0 {
		t.Errorf("a quiet window gives %v", quiet)
	}
}

func testErrors(t *testing.T) {
	fails := func(options, words string) {
		t.Helper()
		out := device[output](t, "driver: gpio, writable: true, "+options)
		_, err := out.Probe(t.Context())
		boardtest.Says(t, err, words)
		boardtest.Says(t, out.Set(t.Context(), 0), words)
	}
	fails("pin: GPIO1", "there is no GPIO chip in /dev")
	chip := newSim(t)
	other, err := gpiocdev.RequestLine(chip.name(), 4, gpiocdev.WithConsumer("other-program"))
	rig.Check(t, err)
	defer other.Close()
	fails("pin: GPIO4", "in use by other-program; stop")
	fails("pin: GPIO7", "in use by sd-power")
	fails("pin: GPI01", `did you mean "GPIO1"`)
	fails("chip: heder, line: 1", `did you mean "header"`)
	fails("chip: header, line: 8", "lines are 0 to 7")

	out := device[output](t, "driver: gpio, pin: GPIO1, writable: true")
	runtime.LockOSThread() // the user is this thread's alone
	defer runtime.UnlockOSThread()
	rig.Check(t, unix.Setfsuid(1000))
	err = out.Set(t.Context(), 0)
	rig.Check(t, unix.Setfsuid(0))
	boardtest.Says(t, err, "permission denied; add the node's user to the group")

	rig.Check(t, out.Set(t.Context(), 0))
	boardtest.Says(t, watch(t, "chip: header, line: 1").Wait(), "in use by tendril:it")
}

func testReplug(t *testing.T) {
	chip := newSim(t)
	lamp, button := device[output](t, "driver: gpio, pin: GPIO1, writable: true"), device[sensors.Watcher](t, "driver: gpio, pin: GPIO2")
	rig.Check(t, lamp.Set(t.Context(), 1))
	before := sensorstest.Watch(t, button)
	expect(t, before, false)

	chip.unplug()
	boardtest.Says(t, before.Wait(), "no longer answers")
	boardtest.Fails(t, lamp, "there is no GPIO chip")

	chip.plug()
	boardtest.Reads(t, lamp, sensors.Values{"value": 1.0})
	chip.await(1, "1")
	chip.drive(2, true)
	expect(t, sensorstest.Watch(t, button), true)
}
