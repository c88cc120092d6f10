package updates

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"tendril/hub/fleet"
	"tendril/nodeproto"
)

type source struct{ nodes, pending []fleet.Node }

func (s *source) List(...string) []fleet.Node { return s.nodes }
func (s *source) Pending() []fleet.Node       { return s.pending }
func (s *source) Halted() bool                { return false }

func TestTabIsSentOnlyWhatChanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes, size := &source{}, int64(0)
		for i := range 10_000 {
			nodes.nodes = append(nodes.nodes, fleet.Node{Name: fmt.Sprint("n", i), Manifest: &nodeproto.Manifest{}})
		}
		tab := newTab(Options{Fleet: nodes, Stamp: func(topic string) int64 { return map[string]int64{"chat": size}[topic] }})
		if first, _ := tab.next(); len(first.Nodes) != 10_000 || first.Pending == nil {
			t.Fatalf("the first update has %d nodes and the pending list %v", len(first.Nodes), first.Pending)
		}
		want := func(why string, want Update, wantDue bool) {
			t.Helper()
			if got, due := tab.next(); due != wantDue || !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %+v, due %t; want %+v", why, got, due, want)
			}
		}
		tab.follow([]string{"audit", "chat"})
		want("new topics", Update{Stale: []string{"audit", "chat"}}, true)
		tab.touch("readings:n1")
		want("a topic that is not followed", Update{}, false)

		nodes.nodes = slices.Delete(nodes.nodes, 0, 1)
		nodes.nodes[6].Online = true
		for range 100_000 {
			tab.touch(Fleet)
			tab.touch("audit")
		}
		want("a storm", Update{Nodes: []Node{{Name: "n7", Online: true}}, Gone: []string{"n0"}, Stale: []string{"audit"}}, true)
		size++
		want("a new stamp", Update{Stale: []string{"chat"}}, true)

		time.Sleep(beatEvery)
		want("a quiet hub", Update{}, true)
		nodes.pending = []fleet.Node{{Name: "stranger"}}
		time.Sleep(beatEvery)
		want("a change that nobody announced", Update{Pending: nodes.pending}, true)
	})
}

func TestViews(t *testing.T) {
	offer := func(name string, devices ...string) nodeproto.Offer {
		return nodeproto.Offer{Spec: &nodeproto.Spec{Name: name}, Devices: devices}
	}
	got := views(&nodeproto.Manifest{Commands: []nodeproto.Offer{
		offer("camera.snap", "door", "yard"), offer("camera.live", "yard"), offer("screen.snapshot"), offer("sensor.read", "temp"),
	}})
	want := []View{{Device: "door", Snap: "camera.snap"}, {Device: "yard", Live: "camera.live", Snap: "camera.snap"}, {Snap: "screen.snapshot"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
