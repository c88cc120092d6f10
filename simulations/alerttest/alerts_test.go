package alerttest

import (
	"bytes"
	"errors"
	"image"
	"image/jpeg"
	"path/filepath"
	"strings"
	"testing"

	"tendril/hub/alerts"
	"tendril/hub/api"
	"tendril/hub/client"
	"tendril/simulations/rig"
)

const door = `alerts: [{id: door, nodes: [a], when: door.value == 1, to: hook, merge: 1ms, text: "{node} is open"}]`

func TestAlertWithAPictureDuringAHalt(t *testing.T) {
	in := newInbox(t)
	var picture bytes.Buffer
	rig.Check(t, jpeg.Encode(&picture, image.NewGray(image.Rect(0, 0, 64, 48)), nil))
	source := filepath.Join(t.TempDir(), "porch.jpg")
	rig.Write(t, source, picture.String())
	hub := rig.StartHub(t, in.config+`alerts: [{id: bell, on: "*.ring", to: hook, snapshot: true, repeat: 1s, text: "{event.who} rang"}]`)
	a := hub.StartEdge("a", "devices: [{id: cam, driver: camera, source: "+source+"}]")
	hub.CLI("halt").OK()
	a.CLI("emit", "ring", "who=someone").OK()
	first := in.await("someone rang")
	if len(first.Media) != 1 {
		t.Fatalf("no picture came with %q", first.Text)
	} else if size, err := jpeg.DecodeConfig(bytes.NewReader(first.Media[0].Data)); err != nil || size.Width != 64 {
		t.Errorf("the picture is %+v, %v", size, err)
	}

	hub.Kill()
	hub.Start()
	in.await("Reminder: bell")
	open := rig.JSON[[]alerts.Alert](hub.CLI("alerts", "list", "--json").OK())
	if len(open) != 1 || open[0].Count != 1 {
		t.Fatalf("open: %+v", open)
	}
	answered := errors.New("answered")
	err := client.Follow(t.Context(), hub.Client, api.FollowAlerts, api.AlertFilter{}, func(now []alerts.Alert) error {
		if len(now) == 0 {
			return answered
		}
		hub.CLI("alerts", "ack", open[0].ID)
		return nil
	})
	if !errors.Is(err, answered) {
		t.Fatalf("following the alerts: %v", err)
	}
	hub.Kill()
	hub.Start()
	hub.CLI("alerts", "list", "--all").Exits(0, "acknowledged", "someone rang")
	hub.CLI("alerts", "ack", open[0].ID).Exits(1, "is open")
}

func TestEveryEventIsToldOnceAcrossKills(t *testing.T) {
	in := newInbox(t)
	hub := rig.StartHub(t, in.config+`alerts: [{id: all, on: "a.tick", to: hook, merge: 1ms, text: "<{event.word}>"}]`)
	a := hub.StartEdge("a", "")
	words := strings.Fields("one two three four five")
	in.down.Store(true) // a kill in the middle of a delivery may rightly repeat it
	for _, word := range words {
		hub.AwaitOnline("a", true)
		a.CLI("emit", "tick", "word="+word).OK()
		hub.Kill()
		hub.Start()
	}
	in.down.Store(false)
	for _, word := range words {
		in.await("<" + word + ">")
	}
	awaitDelivered(t, hub)
	for _, word := range words {
		in.once("<" + word + ">")
	}
	if open := rig.Do(hub, api.ListAlerts, api.AlertFilter{}); len(open) != 1 || open[0].Count != len(words) {
		t.Errorf("open: %+v", open)
	}
}

func TestOpenAlertSurvivesAKill(t *testing.T) {
	in := newInbox(t)
	hub := rig.StartHub(t, in.config+door)
	a := startEdge(t, hub, "a")
	a.Set("door", "1")
	in.await("a is open")
	awaitDelivered(t, hub)
	hub.Kill()
	hub.Start()
	hub.AwaitOnline("a", true)
	hub.CLI("alerts", "list").Exits(0, "a is open")
	a.Set("door", "0")
	in.await("All clear")
	in.once("a is open")
}

func TestNodesThatGoTogetherAreOneMessage(t *testing.T) {
	in := newInbox(t)
	hub := rig.StartHub(t, in.config+`alerts: [{id: down, offline: true, for: 1s, to: hook}]`)
	edges := []*rig.Edge{hub.StartEdge("a", ""), hub.StartEdge("b", ""), hub.StartEdge("c", "")}
	for _, edge := range edges {
		edge.Kill()
	}
	in.await("is offline")
	for _, edge := range edges {
		edge.Spawn()
	}
	in.await("on 3 nodes: a, b, c")
	in.once("is offline")
	in.once("All clear")
}
