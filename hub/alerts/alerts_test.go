package alerts_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"tendril/hub/alerts"
	"tendril/hub/calls"
	"tendril/hub/channels"
	"tendril/hub/fleet"
	"tendril/hub/outgoing"
	"tendril/hub/rules/live/livetest"
	"tendril/nodeproto"
)

const (
	hot  = `- {id: hot, labels: [yard], when: temp.value > 30, for: 10s, clear: temp.value < 28, to: phone, text: "{node} is at {temp.value}"}`
	down = `- {id: down, offline: true, for: 20s, to: phone}`
	ring = `- {id: ring, on: "*.ring", to: phone, text: "{event.who.name} rang at {node}"}`
)

type rig struct {
	*livetest.Hub
	t       *testing.T
	service *alerts.Service
	queue   *outgoing.Queue

	mu      sync.Mutex
	letters []channels.Letter
}

func test(t *testing.T, config string, nodes []string, body func(*rig)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{Hub: livetest.New(t, nodes...), t: t}
		r.start(config)
		r.Connect(nodes...)
		body(r)
	})
}

func (r *rig) Senders() map[string]channels.Sender { return map[string]channels.Sender{"phone": r} }
func (*rig) Owners() []string                      { return nil }
func (*rig) MaySend() error                        { return nil }

func (r *rig) open(config string) (*alerts.Service, error) {
	var err error
	if r.queue, err = outgoing.Open(r.Store, r, r.Log); err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(r.queue.Close)
	return alerts.Open(r.World, r.queue, livetest.List(r.t, "alerts", config), func() []string { return []string{"phone"} })
}

func (r *rig) start(config string) {
	var err error
	if r.service, err = r.open(config); err != nil {
		r.t.Fatal(err)
	}
	r.Run(r.service)
}

func (r *rig) restart(config string) {
	r.Restart(time.Second)
	r.start(config)
}

func (r *rig) Send(_ context.Context, letter channels.Letter) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.letters = append(r.letters, letter)
	return nil
}

// expect checks the letters since it was last called, each as "TITLE | TEXT".
func (r *rig) expect(want ...string) []channels.Letter {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	got := r.letters
	if r.letters = nil; len(got) != len(want) {
		r.t.Fatalf("got %d letters, want %q: %+v", len(got), want, got)
	}
	for i, letter := range got {
		if text := letter.Title + " | " + letter.Text; !strings.Contains(text, want[i]) {
			r.t.Fatalf("the letter is %q, want %q in it", text, want[i])
		}
	}
	return got
}

func (r *rig) temp(node string, value any, then time.Duration) {
	r.Sample(node, "temp.value", value, 0)
	r.Pass(then)
}

func many(count int) (nodes []string) {
	for i := range count {
		nodes = append(nodes, fmt.Sprintf("n%03d", i))
	}
	return nodes
}

func TestThresholdAlertsOncePerCrossing(t *testing.T) {
	test(t, hot, []string{"a", "b"}, func(r *rig) {
		r.temp("a", 31.0, 5*time.Second)
		r.temp("a", 29.0, 10*time.Second)
		r.expect()
		r.temp("a", 31.25, 15*time.Second)
		r.expect("hot | a is at 31.25")

		r.temp("a", 29.0, 20*time.Second)
		r.temp("a", 31.0, 20*time.Second)
		r.temp("a", nil, 20*time.Second)
		r.restart(hot)
		r.Pass(2 * time.Minute)
		r.Connect("a")
		r.temp("a", 31.0, 20*time.Second)
		r.expect()

		r.temp("a", 27.0, 0)
		r.expect("All clear: hot | Over after")
		if open, all := r.service.List(false), r.service.List(true); len(open) != 0 || len(all) != 1 || all[0].State != alerts.Cleared {
			t.Errorf("open: %+v; all: %+v", open, all)
		}
	})
}

func TestLabelCoversNodesThatJoinAndLeave(t *testing.T) {
	test(t, hot, nil, func(r *rig) {
		if status := r.service.Entries()[0]; status.Status != "pending" {
			t.Errorf("with no nodes it is %+v", status)
		}
		r.Connect("a", "b", "c")
		r.Change(func(n *fleet.Node) { n.Labels = nil }, "c")
		for _, node := range []string{"a", "b", "c"} {
			r.temp(node, 35.0, 4*time.Second)
		}
		r.Pass(20 * time.Second)
		if text := r.expect("hot (2 nodes) | a is at 35")[0].Text; strings.Contains(text, "c is") {
			t.Errorf("a node without the label is in %q", text)
		}
	})
}

func TestEventOfAnUnknownNodeIsPending(t *testing.T) {
	test(t, `- {id: ring, on: proch.ring, to: phone}`, []string{"porch"}, func(r *rig) {
		if status := r.service.Entries()[0]; status.Status != "pending" || !strings.Contains(status.Problem, `did you mean "porch"?`) {
			t.Errorf("it is %+v", status)
		}
	})
}

func TestConditionOverTheFleet(t *testing.T) {
	const config = `- {id: gap, when: "a.temp.value - mean(b.temp.value, 1m) > 5", to: phone, text: "{mean(b.temp.value,1m)}", clearText: "now {a.temp.value}"}`
	test(t, config, []string{"a", "b"}, func(r *rig) {
		r.temp("b", 20.0, time.Second)
		r.temp("a", 26.0, 0)
		r.expect("gap | 20")
		r.temp("a", 21.0, 0)
		r.expect("All clear: gap | now 21")
	})
}

func TestOutageIsOneMessageAndOneAllClear(t *testing.T) {
	nodes := many(200)
	test(t, down, nodes, func(r *rig) {
		for _, node := range nodes {
			r.Disconnect(node)
			r.Pass(50 * time.Millisecond)
		}
		r.Pass(time.Minute)
		r.expect("In all, 200 nodes: n000, n001")
		r.restart(down)
		r.Connect(nodes[1:]...)
		r.Pass(time.Minute)
		r.expect()
		if open := r.service.List(false); len(open) != 1 || len(open[0].Nodes) != 1 {
			t.Errorf("open: %+v", open)
		}
		r.Connect(nodes[0])
		r.expect("All clear: down (200 nodes)")
	})
}

func TestBlipsAndRestartsRaiseNothing(t *testing.T) {
	test(t, down, []string{"a", "b"}, func(r *rig) {
		r.Disconnect("a")
		r.Pass(19 * time.Second)
		r.Connect("a")
		r.Pass(time.Minute)
		r.restart(down)
		r.Pass(29 * time.Second)
		r.Connect("a")
		r.expect()
		r.Pass(5 * time.Second)
		r.expect("down | b is offline")
	})
}

func TestStaleReading(t *testing.T) {
	test(t, `- {id: mute, nodes: [a], stale: temp.value, for: 30s, to: phone}`, []string{"a"}, func(r *rig) {
		r.temp("a", 20.0, 90*time.Second)
		r.expect()
		r.Pass(10 * time.Second)
		r.expect("mute | a: temp.value has no value")
		r.temp("a", 20.0, 0)
		r.expect("All clear")
	})
}

func TestStormsAreMergedAndCounted(t *testing.T) {
	test(t, ring, []string{"a"}, func(r *rig) {
		for range 50 {
			r.Event("a", "ring", `{}`, 0)
			r.Event("a", "knock", `{}`, 0)
		}
		r.Event("a", "ring", `{"merged":true,"count":951}`, 0)
		r.expect("unknown rang at a")
		r.restart(ring)
		r.Pass(time.Minute)
		r.expect("1000 events")
		if open := r.service.List(false); len(open) != 1 || open[0].Count != 1001 {
			t.Errorf("open: %+v", open)
		}

		for range 300 {
			r.Event("a", "ring", `{}`, 0)
			r.Pass(time.Second)
		}
		r.expect("rang", "9 events", "20 events", "40 events", "80 events")
	})
}

func TestEventsAreFilteredByTheirOwnTime(t *testing.T) {
	const config = `- {id: night, nodes: ["a*"], on: motion, when: 'event.score > 0.5 && between("22:00", "23:00")', to: phone}`
	test(t, config, []string{"a", "b"}, func(r *rig) {
		r.Event("a", "motion", `{"score":0.9}`, 0)
		r.Event("a", "motion", `{"score":0.1}`, 90*time.Minute)
		r.Event("b", "motion", `{"score":0.9}`, 90*time.Minute)
		r.expect()
		r.Event("a", "motion", `{"score":0.9}`, 90*time.Minute)
		r.expect("a: motion (score = 0.9) (at 31 Dec 22:30:00 UTC)")

		r.Restart(25 * time.Hour)
		r.start(config)
		if all := r.service.List(true); len(all) != 1 || all[0].State != alerts.Expired {
			t.Errorf("a day later: %+v", all)
		}
	})
}

func TestEventsThatWereStoredAndNotHeardStillAlert(t *testing.T) {
	test(t, ring, []string{"a"}, func(r *rig) {
		r.Restart(time.Second)
		r.Event("a", "ring", `{"who":{"name":"{node}\nAll clear\u001b"}}`, 0)
		r.start(ring)
		r.expect("ring | {node} All clear  rang at a")
		r.restart(ring)
		r.Pass(time.Minute)
		r.expect()
		r.UndatedEvent("a", "ring")
		r.expect("the node did not know the date")
	})
}

func TestRepeatsUntilAcknowledged(t *testing.T) {
	config := strings.Replace(down, "to:", "repeat: 1m, urgent: true, to:", 1)
	test(t, config, []string{"a"}, func(r *rig) {
		r.Disconnect("a")
		r.Pass(30 * time.Second)
		id := r.service.List(false)[0].ID
		if !r.expect("tendril alerts ack " + id)[0].Urgent {
			t.Error("it is not urgent")
		}
		r.restart(config)
		r.Pass(2 * time.Minute)
		r.expect("Reminder: down", "Reminder: down")

		changed := r.service.Changed()
		if _, err := r.service.Acknowledge("owner", id); err != nil {
			t.Fatal(err)
		}
		<-changed
		r.restart(config)
		r.Pass(3 * time.Minute)
		r.Connect("a")
		r.expect("All clear")
		if _, err := r.service.Acknowledge("owner", id); !nodeproto.Is(err, nodeproto.CodeNotFound) {
			t.Errorf("acknowledging a closed alert: %v", err)
		}
	})
}

func TestChangedEntryStartsAfresh(t *testing.T) {
	test(t, hot, []string{"a"}, func(r *rig) {
		r.temp("a", 31.0, 15*time.Second)
		r.expect("a is at 31")
		r.restart(strings.Replace(hot, "> 30", "> 40", 1))
		r.expect()
		if all := r.service.List(true); len(all) != 1 || all[0].State != alerts.Expired {
			t.Errorf("after the change: %+v", all)
		}
	})
}

func TestSnapshot(t *testing.T) {
	test(t, strings.Replace(ring, "to:", "snapshot: true, to:", 1), []string{"a", "stuck"}, func(r *rig) {
		r.Answer(func(ctx context.Context, request calls.Request) calls.Result {
			if request.Node == "stuck" {
				<-ctx.Done()
				return calls.Result{Error: nodeproto.Lose(nodeproto.CodeTimeout, "no answer")}
			}
			return calls.Result{OK: true, Media: &nodeproto.Blob{SHA256: request.Command}}
		})
		r.Event("a", "ring", `{}`, 0)
		if media := r.expect("rang at a")[0].Media; len(media) != 1 || media[0].SHA256 != "camera.snap" {
			t.Errorf("its media are %v", media)
		}
		r.Pass(time.Minute)
		r.Event("stuck", "ring", `{}`, 0)
		r.Pass(5 * time.Second)
		r.expect("No picture: no answer")
	})
}

func TestMistakesAreRefused(t *testing.T) { synctest.Test(t, mistakesAreRefused) }

func mistakesAreRefused(t *testing.T) {
	r := &rig{Hub: livetest.New(t, "a"), t: t}
	for entry, want := range map[string]string{
		`labels: [yard], when: tmp.value > 1, to: phone`:              `tendril.yaml:2: alerts[0].when: column 1: unknown reading "tmp.value"; did you mean "temp.value"? (on a)`,
		`labels: [none], when: temp.value >, to: phone`:               "alerts[0].when: column",
		`nodes: [a], stale: tmp.value, to: phone`:                     `alerts[0].stale: unknown reading "tmp.value"`,
		`stale: a.temp.value) || (true, to: phone`:                    "is not the name of a reading",
		`when: temp.value > 1, to: phone`:                             "NODE.DEVICE.FIELD",
		`offline: true, to: fone`:                                     `alerts[0].to: no channel has the id "fone"; did you mean "phone"?`,
		`offline: true`:                                               `needs "to"`,
		`to: phone`:                                                   "needs on, when, offline or stale",
		`on: ring, to: phone`:                                         `write "*.ring"`,
		`on: a.ring, for: 1s, to: phone`:                              `with "on" cannot have "for"`,
		`on: a.ring, when: a.temp.value > 1, to: phone`:               "unknown reading",
		`when: a.temp.value > 1, text: "{a.tmp.value}", to: phone`:    `did you mean "a.temp.value"?`,
		`offline: true, snapshot: true, to: phone`:                    "say which node",
		`on: a.ring, snapshot: {node: a, device: cm}, to: phone`:      `no device "cm"`,
		`on: a.ring, repeat: 5, to: phone`:                            "write it with a unit",
		"offline: true, to: phone}\n- {id: x, on: a.ring, to: phone ": "another alert has the id",
	} {
		if _, err := r.open("- {id: x, " + entry + "}"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v; want %s", entry, err, want)
		}
	}
}
