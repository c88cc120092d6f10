package historytest

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tendril/hub/api"
	"tendril/hub/history"
	"tendril/simulations/rig"
)

const greenhouse = `
labels: [glass]
devices:
  - {id: temp, driver: file, path: $WORLD/temp, unit: "°C", every: 100ms, staleAfter: 1m}
  - {id: fan, driver: file, path: $WORLD/fan, writable: true, safe: 0}
  - {id: heater, driver: file, path: $WORLD/heater, writable: true, safe: 0}
guard:
  rules: [{command: output.set, device: heater, tier: high}]
reflexes:
  - {id: frost, when: temp.value < -50}
`

func startGreenhouse(t *testing.T, hub *rig.Hub, name string) *rig.Edge {
	t.Helper()
	edge := rig.NewEdge(t, name, t.TempDir(), greenhouse)
	for file, content := range map[string]string{"temp": "20", "fan": "0", "heater": "0"} {
		edge.Set(file, content)
	}
	edge.Join(hub)
	edge.Spawn()
	hub.AwaitOnline(name, true)
	warm(t, hub, edge, 20)
	return edge
}

// warm sets the temperature, and waits until the hub has heard of it. A nil one is a broken sensor.
func warm(t *testing.T, hub *rig.Hub, edge *rig.Edge, to any) {
	t.Helper()
	edge.Set("temp", fmt.Sprint(to))
	rig.Await(t, fmt.Sprint("the hub to read ", to), func() bool {
		return fmt.Sprint(rig.Do(hub, api.GetReadings, api.Named{Node: edge.Name})[0].Value) == fmt.Sprint(to)
	})
}

func lines[T any](t *testing.T, text string) (items []T) {
	t.Helper()
	for line := range strings.Lines(text) {
		var item T
		rig.Check(t, json.Unmarshal([]byte(line), &item))
		items = append(items, item)
	}
	return items
}

func emit(t *testing.T, edge *rig.Edge, first, last int) {
	t.Helper()
	var input strings.Builder
	for n := first; n <= last; n++ {
		fmt.Fprintf(&input, "{\"n\":%d}\n", n)
	}
	command := edge.Command("emit", "tick", "--stdin")
	command.Stdin = strings.NewReader(input.String())
	rig.Run(t, command).OK()
}

func wantTicks(t *testing.T, output string, first, last int) {
	t.Helper()
	events := lines[history.Event](t, output)
	for i, event := range events {
		if want := fmt.Sprintf(`{"n":%d}`, first+i); string(event.Data) != want {
			t.Fatalf("line %d has %s, want %s", i+1, event.Data, want)
		}
	}
	if len(events) != last-first+1 {
		t.Fatalf("%d events, want those from %d to %d", len(events), first, last)
	}
}

func TestEventsAreFollowedAcrossACrash(t *testing.T) {
	t.Parallel()
	const total = 20_000
	hub := rig.StartHub(t, "")
	edge := hub.StartEdge("pi", "")
	path := filepath.Join(t.TempDir(), "followed")
	file, err := os.Create(path)
	rig.Check(t, err)
	defer file.Close()
	follower := hub.Command("events", "--follow", "--name", "tick", "--limit", "0", "--json")
	follower.Stdout = file
	rig.Check(t, follower.Start())
	defer func() { _ = follower.Process.Kill() }()
	awaitTick := func(n int) {
		rig.Await(t, fmt.Sprint("tick ", n), func() bool { return strings.Contains(rig.Read(path), fmt.Sprintf(`{"n":%d}`, n)) })
	}

	emit(t, edge, 1, 10)
	awaitTick(10)
	emit(t, edge, 11, total/2)
	hub.Kill()
	emit(t, edge, total/2+1, total)
	hub.Start()
	awaitTick(total)
	rig.Check(t, follower.Process.Signal(os.Interrupt))
	rig.Check(t, follower.Wait())
	wantTicks(t, rig.Read(path), 1, total)

	wantTicks(t, hub.CLI("events", "--name", "tick", "--limit", "0", "--json").OK().Stdout, 1, total)
	wantTicks(t, hub.CLI("events", "--name", "tick", "--node", "pi", "--limit", "3", "--json").OK().Stdout, total-2, total)
	hub.CLI("events", "--node", "po").Exits(1, `did you mean "pi"`)
	hub.CLI("events", "--since", "tuesday").Exits(2, "is not a time")
	hub.CLI("nodes", "revoke", "pi").OK()
	hub.CLI("events", "--node", "pi", "--name", "tick", "--limit", "1").Exits(0, fmt.Sprintf(`pi  tick  {"n":%d}`, total))
}

func TestReadingsAndTheirHistory(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t, "history: {raw: 2d, hours: 5y}")
	edge := startGreenhouse(t, hub, "pi")
	warm(t, hub, edge, nil)
	warm(t, hub, edge, -4.5)
	hub.CLI("readings", "pi").Exits(0, "temp.value", "-4.5 °C")

	var values []string
	rig.Await(t, "the last value to be stored", func() bool {
		rows, err := csv.NewReader(strings.NewReader(hub.CLI("history", "pi", "temp", "--since", "1h", "--csv").OK().Stdout)).ReadAll()
		rig.Check(t, err)
		values = nil
		for _, row := range rows {
			values = append(values, row[2])
		}
		return slices.Contains(values, "-4.5")
	})
	if got := slices.Compact(values); !slices.Equal(got, []string{"value", "20", "", "-4.5"}) {
		t.Errorf("the CSV's values are %q", got)
	}

	edge.Kill()
	hub.Kill()
	hub.Start()
	if got := rig.JSON[[]history.Reading](hub.CLI("readings", "pi", "--json").OK())[0]; got.Available || got.Value != nil || got.Time == nil || got.Unit != "°C" {
		t.Errorf("an offline node's reading is %+v", got)
	}
	points := lines[history.Point](t, hub.CLI("history", "pi", "temp", "--since", "1y", "--points", "50", "--json").OK().Stdout)
	if len(points) == 0 || len(points) > 2 || *points[0].Max != 20 || *points[len(points)-1].Min != -4.5 {
		t.Errorf("a year in 50 points is %+v", points)
	}
	hub.CLI("history", "pi", "tmp").Exits(1, `did you mean "temp"`)
	hub.CLI("history", "pi", "--since", "1h", "--until", "2h").Exits(2, "must be before")
	hub.CLI("history", "pi", "--until", "2020-01-01").Exits(0, "No readings")
}
