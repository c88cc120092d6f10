package reflex

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"tendril/edge/clock"
	"tendril/edge/devices"
	"tendril/edge/halt"
	"tendril/edge/outbox"
	"tendril/internal/config"
	"tendril/internal/statefile"
	"tendril/nodeproto"
	"tendril/sensors"
)

// The engine reads the kernel's clock, which these tests do not move. Whatever
// waits here is an interlock, a retry or a driver.
const hardware = `
- {id: in, driver: fake}
- {id: pump, driver: fake, writable: true, maxOn: 1m}
- {id: fan, driver: fake, writable: true, minOff: 10s}
- {id: heat, driver: fake, writable: true, neverWith: cool}
- {id: cool, driver: fake, writable: true}
`

var slow = nodeproto.Declare[nodeproto.NoArgs](&nodeproto.Spec{Name: "slow", Tier: nodeproto.Low, Changes: true})

type fake struct {
	id string
	*node
}

func (fake) Fields() []nodeproto.Field {
	return []nodeproto.Field{{Name: "value", Type: nodeproto.Number}}
}
func (fake) Close() error    { return nil }
func (fake) Paths() []string { return nil }

func (f fake) Set(_ context.Context, level nodeproto.Level) error {
	if f.id == f.broken {
		return os.ErrNotExist
	}
	if level == 0 {
		time.Sleep(f.toRelease)
	}
	f.note(fmt.Sprint(f.id, "=", level))
	return nil
}

// node is a runner with all that it needs, and a record of its writes and events.
type node struct {
	*testing.T
	*Runner
	dir, broken string
	toRelease   time.Duration // how long an output takes to go off
	box         *outbox.Outbox
	halt        *halt.Switch
	clock       *clock.Clock

	mu             sync.Mutex
	writes, events []string
}

func onNode(t *testing.T, test func(*node)) {
	synctest.Test(t, func(t *testing.T) {
		n := &node{T: t, dir: t.TempDir(), halt: halt.Open(t.TempDir())}
		n.clock, _ = clock.Open(filepath.Join(n.dir, "clock"), clock.Kernel)
		n.box = outbox.New(t.TempDir(), outbox.MinLimit, n.clock, slog.New(slog.DiscardHandler))
		var sender *outbox.Sender
		sender = n.box.Sender(func(kind nodeproto.Kind, message any) error {
			batch := message.(nodeproto.Batch[json.RawMessage])
			n.mu.Lock()
			defer n.mu.Unlock()
			for _, raw := range batch.Records {
				if event := (nodeproto.Event{}); json.Unmarshal(raw, &event) == nil && kind == nodeproto.KindEvents {
					n.events = append(n.events, event.Name)
				}
			}
			return sender.Acknowledge(nodeproto.Ack{Stream: batch.Stream, Last: batch.Last()})
		})
		go sender.Run(t.Context())
		t.Cleanup(func() {
			n.stop()
			synctest.Wait()
			n.must(n.box.Close())
		})
		test(n)
	})
}

func (n *node) must(err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

func (n *node) note(write string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.writes = append(n.writes, write)
}

func (n *node) entries(list string) (entries []config.Section) {
	n.Helper()
	file, err := config.Parse("edge.yaml", []byte("list:\n"+list), config.Env{})
	n.must(cmp.Or(err, file.Key("list").Decode(&entries)))
	return entries
}

func (n *node) parse(reflexes string) []*Reflex {
	n.Helper()
	own, err := Parse(n.entries(reflexes), n.Manifest, n.Devices)
	n.must(err)
	return own
}

func (n *node) start(reflexes string, previous *Runner) {
	n.Helper()
	var r *Runner
	log := slog.New(slog.DiscardHandler)
	set, err := devices.Open(n.entries(hardware), map[string]sensors.Opener{
		"fake": func(c sensors.Config) (sensors.Device, error) { return fake{c.ID, n}, c.Decode(&struct{}{}) },
	}, func(device, event string, data map[string]any) { r.Notify(device, event, data) }, log)
	n.must(err)
	set.Offer(sensors.Command{Spec: slow, Run: func(context.Context, sensors.Request) (sensors.Reply, error) {
		time.Sleep(time.Second)
		n.note("slow")
		return sensors.Reply{}, nil
	}})
	r = New(Options{Dir: n.dir, Manifest: &nodeproto.Manifest{}, Devices: set, Halt: n.halt, Clock: n.clock, Outbox: n.box, Log: log})
	n.Runner = r
	set.Describe(r.Manifest)
	_ = set.Outputs.Rest()
	n.writes = nil
	r.Start(n.parse(reflexes), previous)
}

func (n *node) stop() {
	if n.life.Err() == nil {
		n.Stop()
		_ = n.Devices.Outputs.Close()
		n.Wait()
		n.Close()
	}
}

func (n *node) sense(value any) {
	n.Sample(n.Devices.Find("in"), sensors.Values{"value": value})
	synctest.Wait()
}

// after lets time pass, and checks the writes and events since the last look.
func (n *node) after(wait time.Duration, writes, events string) {
	n.Helper()
	time.Sleep(wait)
	synctest.Wait()
	n.mu.Lock()
	defer n.mu.Unlock()
	if w, e := strings.Join(n.writes, " "), strings.Join(n.events, " "); w != writes || e != events {
		n.Fatalf("wrote %q and sent %q; want %q and %q", w, e, writes, events)
	}
	n.writes, n.events = nil, nil
}

func set(device string, level int) string {
	return fmt.Sprintf("{command: output.set, args: {device: %s, value: %d}}", device, level)
}

func follow(id, when, device string) string {
	return fmt.Sprintf("- {id: %s, when: %s, do: [%s], undo: [%s]}\n", id, when, set(device, 1), set(device, 0))
}

var dry = follow("dry", "in.value > 0", "pump")

func (n *node) latch() {
	n.Helper()
	n.start(dry, nil)
	n.sense(1.0)
	n.after(time.Minute, "pump=1 pump=0", "dry pump.maxOn")
}

func TestALatchHoldsUntilItsReflexClears(t *testing.T) {
	onNode(t, func(n *node) {
		n.latch()
		var saved state
		if err := statefile.Read(filepath.Join(n.dir, stateFile), stateFormat, &saved); saved.Latches["pump"] != "dry" || len(saved.Events) > 0 {
			n.Errorf("on disk: %+v, %v", saved, err)
		}
		n.Resume()
		n.after(time.Second, "", "dry.failed")
		n.sense(nil)
		n.sense(1.0)
		n.after(time.Second, "pump=0", "dry.failed")
		n.stop()
		n.start(dry, nil)
		n.sense(1.0)
		n.after(time.Second, "", "dry.failed")

		n.sense(0.0)
		n.sense(1.0)
		n.after(0, "pump=0 pump=1", "dry")
	})
}

func TestALatchDoesNotOutliveItsReflex(t *testing.T) {
	renamed := follow("parched", "in.value > 0", "pump")
	for name, replace := range map[string]func(*node){
		"reloaded while unavailable": func(n *node) { n.Reload(n.parse(renamed)) },
		"changed while stopped":      func(n *node) { n.stop(); n.start(renamed, nil) },
	} {
		t.Run(name, func(t *testing.T) {
			onNode(t, func(n *node) {
				n.latch()
				n.sense(nil)
				n.after(0, "pump=0", "")
				replace(n)
				n.sense(1.0)
				n.after(0, "pump=1", "parched")
				if len(n.lanes) != 1 {
					n.Errorf("%d lanes are left for one reflex", len(n.lanes))
				}
			})
		})
	}
}

func TestAReflexThatNeverClearsLatchesNothing(t *testing.T) {
	onNode(t, func(n *node) {
		n.start("- {id: ring, on: bell, do: ["+set("pump", 1)+"]}", nil)
		for range 2 {
			n.Hear(nodeproto.Event{Name: "bell"})
			n.after(time.Minute, "pump=1 pump=0", "ring pump.maxOn")
		}
	})
}

func TestStateOutlastsAReloadWithNoDisk(t *testing.T) {
	onNode(t, func(n *node) {
		n.dir = filepath.Join(n.dir, "missing")
		n.latch()
		n.stop()
		n.start(dry, n.Runner)
		n.sense(1.0)
		n.after(time.Second, "", "dry.failed")
	})
}

func TestALevelWaitsForMinOffAndAPulseDoesNot(t *testing.T) {
	onNode(t, func(n *node) {
		n.start(follow("hot", "in.value == 1", "fan")+"- {id: puff, when: in.value == 2, do: [{command: output.set, args: {device: fan, value: 1, for: 1s}}]}", nil)
		n.sense(1.0)
		n.after(9*time.Second, "", "hot hot.failed")
		n.after(time.Second, "fan=1", "")
		n.sense(2.0)
		n.after(time.Minute, "fan=0", "puff puff.failed")
	})
}

func TestOneReflexHandsOverToAnother(t *testing.T) {
	onNode(t, func(n *node) {
		n.start(follow("cold", "in.value < 0", "heat")+follow("hot", "in.value > 0", "cool"), nil)
		n.sense(-1.0)
		n.after(0, "heat=1", "cold")
		n.toRelease = time.Millisecond
		n.sense(1.0)
		n.after(time.Millisecond, "heat=0 cool=1", "hot")
	})
}

func TestASlowCommandNeitherDelaysNorOverridesAnUndo(t *testing.T) {
	onNode(t, func(n *node) {
		n.start("- {id: r, when: in.value > 0, do: [{command: slow}, "+set("cool", 1)+"], undo: ["+set("cool", 0)+"]}", nil)
		n.sense(1.0)
		n.sense(0.0)
		n.after(0, "cool=0", "r")
		n.after(time.Minute, "slow", "")
	})
}

func TestAResumeRevivesNothingThatWasWaiting(t *testing.T) {
	onNode(t, func(n *node) {
		n.start("- {id: r, on: bell, do: [{command: slow}, "+set("cool", 1)+"]}", nil)
		n.Hear(nodeproto.Event{Name: "bell"})
		n.Hear(nodeproto.Event{Name: "bell"})
		synctest.Wait()
		n.halt.Apply(nodeproto.Halt{Halted: true, Epoch: 1})
		n.halt.Apply(nodeproto.Halt{Epoch: 2})
		n.Resume()
		n.after(time.Minute, "slow", "r r")
	})
}

func TestAReloadUndoesByTheOldSteps(t *testing.T) {
	onNode(t, func(n *node) {
		n.start(follow("r", "in.value > 0", "heat"), nil)
		n.sense(1.0)
		n.Reload(n.parse(follow("r", "in.value > 0", "heat")))
		n.after(0, "heat=1", "r")
		n.Reload(n.parse(follow("r", "in.value > 0", "cool")))
		n.after(0, "heat=0 cool=1", "r")
	})
}

func TestFaultsAtStartAndExitAreRecorded(t *testing.T) {
	onNode(t, func(n *node) {
		n.broken = "pump"
		n.start("- {id: alarm, on: pump.unsafe, do: ["+set("cool", 1)+"]}", nil)
		n.after(0, "cool=1", "pump.unsafe alarm")
		n.broken = "cool"
		n.stop()
		n.writes = nil
		n.after(0, "", "cool.unsafe")
	})
}

func TestEventsThatACrashLeftInTheStateGoOutOnce(t *testing.T) {
	onNode(t, func(n *node) {
		left := state{Events: []nodeproto.Event{{Name: "dry"}}, Key: outbox.Key{Name: "reflex x", Last: 1}}
		for _, want := range []string{"dry", ""} {
			n.must(statefile.Write(filepath.Join(n.dir, stateFile), stateFormat, left))
			n.start(dry, nil)
			n.after(0, "", want)
			n.stop()
		}
	})
}
