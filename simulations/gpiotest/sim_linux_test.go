//go:build real

package gpiotest

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/warthog618/go-gpiocdev"

	"tendril/sensors/board"
	"tendril/simulations/rig"
)

const (
	simConfig board.Dir = "/sys/kernel/config/gpio-sim/board"
	tracing   board.Dir = "/sys/kernel/tracing"
	simLines            = 8
	// hogged is the line that the kernel keeps for itself.
	hogged = 7
)

// sim is a gpio-sim chip with the label "header" and the lines GPIO0 to GPIO7.
type sim struct{ t *testing.T }

func put(t *testing.T, file board.Dir, text string) {
	t.Helper()
	rig.Check(t, os.WriteFile(string(file), []byte(text), 0))
}

func newSim(t *testing.T) sim {
	bank := simConfig.In("bank")
	hog := bank.In(fmt.Sprint("line", hogged, "/hog"))
	rig.Check(t, os.MkdirAll(string(hog), 0))
	put(t, hog.In("name"), "sd-power")
	put(t, hog.In("direction"), "output-high")
	put(t, bank.In("label"), "header")
	put(t, bank.In("num_lines"), fmt.Sprint(simLines))
	for i := range simLines {
		line := bank.In(fmt.Sprint("line", i))
		rig.Check(t, os.MkdirAll(string(line), 0))
		put(t, line.In("name"), fmt.Sprint("GPIO", i))
	}
	s := sim{t}
	s.plug()
	t.Cleanup(s.unplug)
	return s
}

func (s sim) plug()   { put(s.t, simConfig.In("live"), "1") }
func (s sim) unplug() { put(s.t, simConfig.In("live"), "0") }

func (sim) name() string { return simConfig.Text("bank/chip_name") }

func (s sim) line(offset int) board.Dir {
	return board.Root.In(fmt.Sprintf("sys/bus/gpio/devices/%s/sim_gpio%d", s.name(), offset))
}

// drive is the outside world setting a line's voltage.
func (s sim) drive(offset int, high bool) {
	s.t.Helper()
	put(s.t, s.line(offset).In("pull"), map[bool]string{true: "pull-up", false: "pull-down"}[high])
}

func (s sim) await(offset int, voltage string) {
	s.t.Helper()
	rig.Await(s.t, fmt.Sprintf("line %d to be %s", offset, voltage), func() bool { return s.line(offset).Text("value") == voltage })
}

func (s sim) info(offset int) gpiocdev.LineInfo {
	s.t.Helper()
	chip, err := gpiocdev.NewChip(s.name())
	rig.Check(s.t, err)
	defer chip.Close()
	info, err := chip.LineInfo(offset)
	rig.Check(s.t, err)
	return info
}

var traced = regexp.MustCompile(`gpio_(?:value: \d+ (set \d)|direction: \d+ +(in))`)

// trace returns what the kernel did to any line during act, as in "set 1, set 0, in".
// It sees a glitch however short.
func (s sim) trace(act func()) string {
	put(s.t, tracing.In("trace"), "")
	put(s.t, tracing.In("events/gpio/enable"), "1")
	act()
	put(s.t, tracing.In("events/gpio/enable"), "0")
	var steps []string
	for _, match := range traced.FindAllStringSubmatch(rig.Read(string(tracing.In("trace"))), -1) {
		steps = append(steps, match[1]+match[2])
	}
	return strings.Join(steps, ", ")
}
