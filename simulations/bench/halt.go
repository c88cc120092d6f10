package bench

import (
	"crypto/rand"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"tendril/hub/api"
	"tendril/hub/calls"
	"tendril/hub/client"
	"tendril/nodeproto"
	"tendril/simulations/bench/report"
	"tendril/simulations/rig"
)

const (
	bulkBytes = 50_000_000
	receiver  = `
devices: [{id: fan, driver: file, path: $WORLD/fan, writable: true, safe: 0}]
guard: {rules: [{command: system.run, argv: [/bin/true], tier: low, unconfined: true}]}
`
)

// haltDuringTransfer times a halt from its request until an output is safe. The
// node is fetching a file meanwhile, so both travel the same way.
func haltDuringTransfer(l *lab) []report.Row {
	hub := rig.StartHub(l, "")
	node := rig.NewEdge(l, "receiver", l.TempDir(), receiver)
	node.Set("fan", "0")
	node.Join(hub)
	node.Spawn()
	hub.AwaitOnline(node.Name, true)
	file, err := hub.Client.Upload(l.Context(), io.LimitReader(rand.Reader, bulkBytes), "application/octet-stream")
	rig.Check(l, err)

	const count = 20
	var times []time.Duration
	for tries := 0; len(times) < count; tries++ {
		if tries == 2*count {
			l.Fatalf("most transfers ended before their halt")
		}
		if took, during := haltOnce(l, hub, node, file); during {
			times = append(times, took)
		}
	}
	return []report.Row{under("From a halt to a safe output during a 50 MB transfer, worst of 20", 0.05, times, 100)}
}

func haltOnce(l *lab, hub *rig.Hub, node *rig.Edge, file nodeproto.Blob) (took time.Duration, during bool) {
	cache := filepath.Join(node.Home, "files")
	rig.Check(l, os.RemoveAll(cache))
	rig.Check(l, hub.Client.Call(l.Context(), node.Name, nodeproto.OutputSet.Name, nodeproto.Args{"value": 1}, false).Err())
	ran, halted := make(chan calls.Result, 1), make(chan error, 1)
	go func() {
		ran <- hub.Client.Call(l.Context(), node.Name, nodeproto.SystemRun.Name, nodeproto.Args{"command": []string{"/bin/true"}, "stdin": file}, false)
	}()
	watchFor(l, "the transfer to start", func() bool { return bytesUnder(cache) > bulkBytes/10 })
	took = timed(func() {
		go func() {
			_, err := client.Do(l.Context(), hub.Client, api.Halt, api.HaltTarget{})
			halted <- err
		}()
		watchFor(l, "the fan to stop", func() bool { return node.Get("fan") == "0" })
	})
	rig.Check(l, receive(l, halted, "the halt's answer"))
	result := receive(l, ran, "the command's end")
	rig.Do(hub, api.Resume, api.HaltTarget{})
	return took, nodeproto.Is(result.Err(), nodeproto.CodeHalted) && bytesUnder(cache) < bulkBytes
}

// watchFor is [rig.Await] with a pause short enough to time by.
func watchFor(l *lab, what string, done func() bool) {
	for deadline := time.Now().Add(rig.Patience); !done(); time.Sleep(200 * time.Microsecond) {
		if time.Now().After(deadline) || l.Context().Err() != nil {
			l.Fatalf("gave up waiting for %s", what)
		}
	}
}

func bytesUnder(dir string) (total int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() { // a file may go away meanwhile
			total += info.Size()
		}
		return nil
	})
	return total
}
