package edgetest

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"tendril/edge"
	"tendril/simulations/rig"
)

// alone returns a node that has never had a hub, at 31 degrees and not started.
func alone(t *testing.T, config string) *rig.Edge {
	t.Helper()
	t.Parallel()
	e := rig.NewEdge(t, "n", t.TempDir(), config)
	e.Set("temp", "31")
	return e
}

func TestAReflexNeedsNoHub(t *testing.T) {
	e := alone(t, config("", hot))
	e.Spawn()
	e.AwaitValue("fan", "1")
	e.CLI("run").Exits(1, "already running")
	e.CLI("check").Exits(0, "has not joined")
	if e.Get("bell") != "1" {
		t.Error("a second program touched the outputs")
	}
	e.Set("temp", "20")
	e.AwaitValue("fan", "0")
}

func TestNoSignalLeavesAnOutputOn(t *testing.T) {
	e := alone(t, config("", hot))
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGABRT} {
		e.Spawn()
		e.AwaitValue("fan", "1")
		awaitLine(t, e.Process, "reflexes reloaded", func() { e.Signal(syscall.SIGHUP) })
		e.Signal(signal)
		rig.Await(t, "the node to stop", func() bool { return !e.Alive() })
		if e.Get("fan") != "0" {
			t.Errorf("%v left the fan on", signal)
		}
	}
}

func TestTheNodeOutlivesTheReaderOfItsLog(t *testing.T) {
	e := alone(t, config("", hot))
	reader, log, err := os.Pipe()
	rig.Check(t, errors.Join(err, reader.Close()))
	defer log.Close()
	node := e.Command("run")
	node.Stderr = log
	rig.Check(t, node.Start())
	defer func() { _ = node.Process.Kill() }()
	e.AwaitValue("fan", "1")
	rig.Check(t, errors.Join(node.Process.Signal(syscall.SIGTERM), node.Wait()))
}

// This node runs in the test's process, to be given a date just short of the job's.
func TestCronGoesByTheNodesZoneAndWaitsForTheDate(t *testing.T) {
	e := alone(t, config("timezone: Asia/Tokyo", "{id: up, when: temp.value > 30, do: ["+ring+"]}", "{id: dawn, cron: '30 6 * * *', do: ["+fanOn+"]}"))
	dawn, synced := time.Date(2031, 4, 30, 21, 30, 0, 0, time.UTC), make(chan struct{})
	var skew time.Duration
	system := func() (time.Time, bool) {
		select {
		case <-synced:
			return time.Now().Add(skew), true
		default:
			return dawn, false
		}
	}
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		ended <- edge.Run(ctx, edge.Options{Home: e.Home, Drivers: edge.Drivers(), SystemClock: system, Log: slog.New(slog.DiscardHandler)})
	}()
	defer func() { stop(); rig.Check(t, <-ended) }()
	e.AwaitValue("bell", "1")
	if _, err := os.Stat(filepath.Join(e.Home, "clock.json")); err == nil || e.Get("fan") != "0" {
		t.Error("it went by a date that nothing vouches for")
	}
	skew = time.Until(dawn) - time.Second
	close(synced)
	e.AwaitValue("fan", "1")
	if now, _ := system(); now.Before(dawn.Add(-100 * time.Millisecond)) {
		t.Errorf("the job ran at %v", now)
	}
}
