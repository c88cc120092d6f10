package rules_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"tendril/hub/calls"
	"tendril/hub/fleet"
	"tendril/hub/rules"
	"tendril/hub/rules/live/livetest"
	"tendril/nodeproto"
)

const (
	siren = `
- id: intruder
  when: a.door.value == 1
  do: [{node: b, command: output.set, args: {device: siren, value: 1}}, {node: b, command: system.notify, args: {body: hi}}]
  undo: [{node: b, command: output.set, args: {device: siren, value: 0}}]
`
	bell = `
- id: bell
  on: a.ring
  do: [{node: b, command: output.set, args: {device: siren, value: 1, for: 1s}}]
`
	on, off, notify = "b siren=1", "b siren=0", "b system.notify"
)

type rig struct {
	*livetest.Hub
	t      *testing.T
	runner *rules.Runner

	mu  sync.Mutex
	ran []string
}

func test(t *testing.T, config string, body func(*rig)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{Hub: livetest.New(t, "a", "b", "c"), t: t}
		r.Answer(r.obey)
		r.start(config)
		r.Connect("a", "b", "c")
		body(r)
	})
}

func (r *rig) start(config string) {
	var err error
	if r.runner, err = rules.Open(r.World, livetest.List(r.t, "rules", config)); err != nil {
		r.t.Fatal(err)
	}
	r.Run(r.runner)
}

func (r *rig) obey(_ context.Context, request calls.Request) calls.Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	what := request.Command
	if what == "output.set" {
		what = fmt.Sprintf("%v=%v", request.Args["device"], request.Args["value"])
	}
	if request.Caller.Origin != nodeproto.Reflex {
		r.t.Errorf("%s came with the origin %q", what, request.Caller.Origin)
	}
	r.ran = append(r.ran, request.Node+" "+what)
	return calls.Result{OK: true}
}

// expect checks what has run since it was last called.
func (r *rig) expect(want ...string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.ran, want) {
		r.t.Fatalf("ran %q, want %q", r.ran, want)
	}
	r.ran = nil
}

func (r *rig) expectStatus(status, problem string) {
	r.t.Helper()
	if got := r.runner.List()[0]; got.Status != status || !strings.Contains(got.Problem, problem) {
		r.t.Fatalf("the rule is %+v, want %s with %q", got, status, problem)
	}
}

func (r *rig) door(value float64) { r.Sample("a", "door.value", value, 0) }

func (r *rig) openDoor() {
	r.t.Helper()
	r.door(1)
	r.expect(on, notify)
}

func TestBacklogIsNotThePresent(t *testing.T) {
	test(t, siren+bell, func(r *rig) {
		r.Sample("a", "door.value", 1.0, time.Hour)
		r.Event("a", "ring", `{}`, time.Minute)
		r.UndatedEvent("a", "ring")
		r.expectStatus("idle", "arrive 1h0m0s late")
		r.Pass(time.Second)
		r.Sample("a", "door.value", 0.0, 30*time.Minute)
		r.Pass(time.Minute)
		r.expect()

		// A door that the backlog leaves open is open now.
		r.Sample("a", "door.value", 1.0, 10*time.Minute)
		r.Pass(5 * time.Second)
		r.expect(on, notify)
		r.Event("a", "ring", `{}`, time.Second)
		r.expect(on)
	})
}

func TestOfflineSourceIsUnavailable(t *testing.T) {
	test(t, siren, func(r *rig) {
		r.openDoor()
		r.Disconnect("a")
		r.expect(off)
		r.expectStatus("unavailable", "")
		r.Pass(time.Minute)
		r.Connect("a")
		r.Pass(5 * time.Second)
		r.expect(on)
	})
}

func TestRestartNeitherRefiresNorDrops(t *testing.T) {
	test(t, siren, func(r *rig) {
		r.openDoor()
		r.Restart(time.Minute)
		r.start(siren)
		r.Pass(10 * time.Second)
		r.Connect("a")
		r.Pass(10 * time.Second)
		r.Connect("b")
		r.Pass(2 * time.Second)
		r.expect(on)
		r.expectStatus("active", "")
		r.door(0)
		r.expect(off)
	})
}

func TestSourceThatStaysAwayAfterARestartUndoes(t *testing.T) {
	test(t, siren, func(r *rig) {
		r.openDoor()
		r.Restart(time.Second)
		r.start(siren)
		r.Connect("b")
		r.Pass(29 * time.Second)
		r.expect()
		r.Pass(2 * time.Second)
		r.expect(off)
	})
}

func TestOnlyLevelsReachATargetThatReturns(t *testing.T) {
	test(t, siren+bell, func(r *rig) {
		r.Disconnect("b")
		r.door(1)
		r.Event("a", "ring", `{}`, 0)
		r.expectStatus("active", "offline")
		r.Pass(time.Minute)
		r.Connect("b")
		r.expect(on)

		r.Pass(time.Minute)
		r.Change(func(n *fleet.Node) { n.Halted = true }, "b")
		r.expect()
		r.Change(func(n *fleet.Node) { n.Halted = false }, "b")
		r.expect(on)
	})
}

func (r *rig) reconnect(node string) {
	r.Disconnect(node)
	r.Pass(time.Minute)
	r.Connect(node)
}

func TestCutOffLatchesUntilTheRuleClears(t *testing.T) {
	test(t, siren, func(r *rig) {
		r.openDoor()
		r.Pass(time.Minute)
		r.Event("b", "siren.maxOn", `{}`, 0)
		r.reconnect("b")
		r.Pass(time.Minute)
		r.expect()
		r.expectStatus("active", "b cut siren off at its maxOn")

		r.Restart(time.Second)
		r.start(siren)
		r.Connect("a", "b")
		r.Pass(time.Minute)
		r.expect()
		r.Disconnect("a") // a reading that is lost for a while is no clearing
		r.expect(off)
		r.Restart(time.Second)
		r.start(siren)
		r.Connect("a", "b")
		r.Pass(time.Minute)
		r.expect()

		r.door(0)
		r.expect(off)
		r.openDoor()
	})
}

func TestChangedRuleForgetsItsCutOff(t *testing.T) {
	test(t, siren, func(r *rig) {
		r.openDoor()
		r.Event("b", "siren.maxOn", `{}`, 0)
		r.Restart(time.Second)
		r.start("- {id: intruder, on: a.ring, do: [{node: b, command: output.set, args: {device: siren, value: 1}}]}")
		r.Connect("a", "b")
		r.Event("a", "ring", `{}`, 0)
		r.expect(off, on)
	})
}

func TestCutOffDuringAnOutage(t *testing.T) {
	for name, c := range map[string]struct {
		arrives, age time.Duration
		want         []string
	}{
		"heard in time":          {time.Second, 30 * time.Second, nil},
		"behind a long backlog":  {10 * time.Second, 30 * time.Second, []string{on, off}},
		"of an earlier crossing": {time.Second, time.Hour, []string{on}},
	} {
		t.Run(name, func(t *testing.T) {
			test(t, siren, func(r *rig) {
				r.openDoor()
				r.reconnect("b")
				r.Pass(c.arrives)
				r.Event("b", "siren.maxOn", `{}`, c.age)
				r.Pass(time.Minute)
				r.expect(c.want...)
			})
		})
	}
}

func TestOwedUndoSurvivesARestart(t *testing.T) {
	test(t, siren, func(r *rig) {
		r.openDoor()
		r.Disconnect("b")
		r.door(0)
		r.Restart(time.Second)
		r.start(siren)
		r.Connect("b")
		r.expect(off)
		r.Disconnect("b")
		r.Pass(time.Second)
		r.Connect("b")
		r.expect()
	})
}

func TestRemovedRuleIsUndone(t *testing.T) {
	test(t, siren, func(r *rig) {
		r.openDoor()
		r.Restart(time.Second)
		r.start("")
		r.Connect("b")
		r.expect(off)
		r.Restart(time.Second)
		if runner, err := rules.Open(r.World, nil); runner != nil || err != nil {
			t.Errorf("with nothing left to do, Open gives %v, %v", runner, err)
		}
	})
}

func TestRefusedLevelIsTriedAgain(t *testing.T) {
	test(t, siren, func(r *rig) {
		r.Answer(func(context.Context, calls.Request) calls.Result {
			return calls.Result{Error: nodeproto.Refuse(nodeproto.CodeInterlock, "it must rest")}
		})
		r.door(1)
		r.Pass(10 * time.Second)
		r.expectStatus("active", "it must rest")
		r.Answer(r.obey)
		r.Pass(2 * time.Minute)
		r.expect(on)
	})
}

func TestSlowCommandsDelayNothingElse(t *testing.T) {
	const slow = "- {id: slow, on: a.ring, do: [{node: c, command: system.notify, args: {body: hi}}]}"
	test(t, siren+slow, func(r *rig) {
		r.Answer(func(ctx context.Context, request calls.Request) calls.Result {
			if request.Command == "system.notify" {
				<-ctx.Done()
				return calls.Result{Error: nodeproto.Lose(nodeproto.CodeCancelled, "cancelled")}
			}
			return r.obey(ctx, request)
		})
		for range 100 {
			r.Event("a", "ring", `{}`, 0)
		}
		r.door(1)
		r.expect(on)
		r.door(0)
		r.expect(off)
		if problem := r.runner.List()[1].Problem; !strings.Contains(problem, "64 earlier firings") {
			t.Errorf("the slow rule's problem is %q", problem)
		}
	})
}

func TestRuleThatReadsItsOwnOutputIsStopped(t *testing.T) {
	test(t, strings.Replace(siren, "a.door.value == 1", "b.siren.value == 0", 1), func(r *rig) {
		for range 10 {
			r.Sample("b", "siren.value", 0.0, 0)
			r.Sample("b", "siren.value", 1.0, 0)
		}
		r.expect(on, notify, off, on, notify, off, on, notify, off, off)
		r.expectStatus("stopped", "feeds itself")
	})
}

func TestRuleThatReadsItsOwnChoiceIsStopped(t *testing.T) {
	test(t, `
- id: flip
  when: b.mode.value == "eco"
  do: [{node: b, command: output.set, args: {device: mode, value: Heat}}]
  undo: [{node: b, command: output.set, args: {device: mode, value: eco}}]
`, func(r *rig) {
		for range 10 {
			r.Sample("b", "mode.value", "eco", 0)
			r.Sample("b", "mode.value", "heat", 0)
		}
		r.expectStatus("stopped", "feeds itself")
	})
}

func TestLoopThroughANodesReflexIsStopped(t *testing.T) {
	test(t, strings.Replace(bell, "a.ring", "b.loud", 1), func(r *rig) {
		for range 10 {
			r.Event("b", "loud", `{"siren.value":1}`, 0)
		}
		r.expect(on, on, on)
		r.expectStatus("stopped", "feeds itself")
	})
}

func TestPeopleMayRingAsOftenAsTheyLike(t *testing.T) {
	test(t, strings.Replace(bell, "a.ring", "b.ring", 1), func(r *rig) {
		for range 10 {
			r.Event("b", "ring", `{}`, 0)
			r.Sample("b", "siren.value", 1.0, 0)
			r.expect(on)
		}
	})
}

func TestRulesHearEachOtherOnce(t *testing.T) {
	test(t, "- {id: open, when: a.door.value == 1}"+strings.Replace(bell, "a.ring", "hub.open", 1), func(r *rig) {
		r.door(1)
		r.Pass(time.Minute)
		r.expect(on)
	})
}

func TestNodeThatJoinsLater(t *testing.T) {
	test(t, strings.Replace(siren, "a.door", "aa.door", 1)+"- {id: typo, when: aa.dor.value == 1}", func(r *rig) {
		r.expectStatus("pending", `no node aa has joined yet; did you mean "a"?`)
		r.Connect("aa")
		r.Sample("aa", "door.value", 1.0, 0)
		r.expect(on, notify)
		if problem := r.runner.List()[1].Problem; !strings.Contains(problem, `did you mean "aa.door.value"`) {
			t.Errorf("the typo is reported as %q", problem)
		}
	})
}

func TestMistakesAreRefused(t *testing.T) { synctest.Test(t, mistakesAreRefused) }

func mistakesAreRefused(t *testing.T) {
	world := livetest.New(t, "a", "b").World
	for _, c := range []struct{ from, to, want string }{
		{"a.door.value", "a.dor.value", `tendril.yaml:4: rules[0].when: column 1: unknown reading "a.dor.value"; did you mean "a.door.value"?`},
		{"a.door.value", "door.value", "NODE.DEVICE.FIELD"},
		{"device: siren, value: 0", "device: sirn, value: 0", `tendril.yaml:6: rules[0].undo[0]: on b: no device "sirn"`},
		{"device: siren, value: 1", "device: lock, value: 1", "denies"},
		{"{node: b, command: system", "{command: system", `rules[0].do[1]: a step of a hub's rule needs "node"`},
		{"on: a.ring", "on: ring", `write "*.ring"`},
		{"id: bell", "id: intruder", "another rule has the id"},
		{"when:", "wen:", `did you mean "when"?`},
	} {
		_, err := rules.Open(world, livetest.List(t, "rules", strings.Replace(siren+bell, c.from, c.to, 1)))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: %v; want %s", c.to, err, c.want)
		}
	}
}
