package edgetest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"tendril/simulations/rig"
)

const hardware = `
devices:
  - {id: temp, driver: file, path: $WORLD/temp, every: 20ms}
  - {id: fan, driver: file, path: $WORLD/fan, writable: true, every: 20ms}
  - {id: bell, driver: file, path: $WORLD/bell, writable: true, every: 1h}
`

const (
	fanOn  = "{command: output.set, args: {device: fan, value: 1}}"
	fanOff = "{command: output.set, args: {device: fan, value: 0}}"
	ring   = "{command: output.set, args: {device: bell, value: 1, for: 1h}}"
	cools  = "do: [" + fanOn + "], undo: [" + fanOff + "]"
	hot    = "{id: hot, when: temp.value > 30, do: [" + ring + ", " + fanOn + "], undo: [" + fanOff + "]}"
)

// config is the hardware, more that follows it, and reflexes.
func config(more string, reflexes ...string) string {
	return hardware + more + "\nreflexes:\n  - " + strings.Join(append(reflexes, "{id: synced, on: sync}"), "\n  - ") + "\n"
}

// site is a node called n, with a hub of its own.
type site struct {
	*rig.Edge
	t     *testing.T
	hub   *rig.Hub
	syncs int
}

// prepare leaves the node joined, at 20 degrees, and not started.
func prepare(t *testing.T, home, config string) *site {
	t.Helper()
	t.Parallel()
	s := &site{Edge: rig.NewEdge(t, "n", home, config), t: t, hub: rig.StartHub(t, "")}
	s.Set("temp", "20")
	s.JoinByCable(s.hub)
	return s
}

func start(t *testing.T, config string) *site {
	t.Helper()
	s := prepare(t, t.TempDir(), config)
	s.start()
	return s
}

func (s *site) start() {
	s.t.Helper()
	s.then("connected to the hub", s.Spawn)
}

// then does something, and waits for a new line in the node's log.
func (s *site) then(line string, do func()) {
	s.t.Helper()
	awaitLine(s.t, s.Process, line, do)
}

func awaitLine(t *testing.T, p *rig.Process, line string, do func()) {
	t.Helper()
	before := strings.Count(p.Log(), line)
	do()
	rig.Await(t, "the log to say "+line, func() bool { return strings.Count(p.Log(), line) > before })
}

type reading struct {
	Name      string
	Value     any
	Available bool
}

// sense returns once the node has acted on temp, and the hub has it. nil is unavailable.
func (s *site) sense(temp any) {
	s.t.Helper()
	s.Set("temp", fmt.Sprint(temp))
	rig.Await(s.t, fmt.Sprint("the hub to read ", temp), func() bool {
		return slices.ContainsFunc(rig.JSON[[]reading](s.hub.CLI("readings", "n", "--json").OK()), func(r reading) bool {
			return r.Name == "temp.value" && fmt.Sprint(r.Value) == fmt.Sprint(temp)
		})
	})
}

type event struct {
	Time time.Time
	Data map[string]any
}

// await returns the events called name, once there are at least so many.
func (s *site) await(name string, least int) (events []event) {
	s.t.Helper()
	rig.Await(s.t, fmt.Sprint(least, " of the event ", name), func() bool {
		events = nil
		for line := range strings.Lines(s.hub.CLI("events", "--node", "n", "--name", name, "--limit", "0", "--json").OK().Stdout) {
			events = append(events, event{})
			rig.Check(s.t, json.Unmarshal([]byte(line), &events[len(events)-1]))
		}
		return len(events) >= least
	})
	return events
}

// has checks how many events called name there are, once all that the node has made have arrived.
func (s *site) has(name string, count int) []event {
	s.t.Helper()
	rig.Await(s.t, "emit to be heard", func() bool { return !strings.Contains(s.CLI("emit", "sync").Stderr, "no node is running") })
	s.syncs++
	s.await("synced", s.syncs)
	events := s.await(name, 0)
	if len(events) != count {
		s.t.Fatalf("there are %d events %s, want %d: %v", len(events), name, count, events)
	}
	return events
}

func (s *site) is(output, want string) {
	s.t.Helper()
	if got := s.Get(output); got != want {
		s.t.Fatalf("%s is %q, want %s", output, got, want)
	}
}
