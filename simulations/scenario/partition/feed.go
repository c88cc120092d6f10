package partition

import (
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	"tendril/simulations/rig"
)

// feed is one share of a node's events, on its way through `tendril-edge emit`.
type feed struct {
	n     *node
	id    string
	first int // the number of lines[0]
	lines []string
	began time.Time

	// batches go to emit's standard input in order, and never block the sender.
	batches chan []string
	rest    []string
	wait    func() rig.Output
	stored  bool
}

// feed starts handing in size events, and holds all but the first back.
func (n *node) feed(size int) *feed {
	f := &feed{n: n, id: fmt.Sprint("share-", len(n.feeds)), first: n.w.ledger.Count(n.ticks) + 1, began: time.Now(), batches: make(chan []string, 3)}
	for i := range size {
		f.lines = append(f.lines, fmt.Sprintf(`{"n":%d,"padding":%q}`+"\n", f.first+i, strings.Repeat("x", n.w.dice.IntN(64))))
	}
	n.feeds, f.rest = append(n.feeds, f), f.lines
	emit := f.command()
	input, err := emit.StdinPipe()
	rig.Check(n.w.t, err)
	f.wait = rig.Begin(n.w.t, emit)
	go func() {
		defer input.Close()
		for batch := range f.batches {
			_, _ = io.WriteString(input, strings.Join(batch, "")) // emit's exit code tells
		}
	}()
	f.release(1)
	return f
}

func (n *node) emit(args ...string) *exec.Cmd {
	command := exec.Command(rig.Program(n.w.t, "tendril-edge"), append([]string{"emit"}, args...)...)
	command.Env = n.Env
	return command
}

func (f *feed) command() *exec.Cmd { return f.n.emit(tick, "--stdin", "--id", f.id) }

func (f *feed) release(count int) {
	f.batches <- f.rest[:count]
	f.rest = f.rest[count:]
}

func (f *feed) awaitFirst() {
	f.n.w.await("the first events of "+f.n.Name, func() bool { return f.n.w.latest(f.n.Name, tick) >= f.first })
}

func (f *feed) gush() { f.release(len(f.rest) * 4 / 5) }

// end hands in the rest, and checks that emit meets the fate that it should.
func (f *feed) end(killed, diskFull bool) {
	f.release(len(f.rest))
	close(f.batches)
	result := f.wait()
	f.n.w.mustBeAlive()
	switch {
	case diskFull:
		result.Exits(1)
		// This one is never tried again, so it must never turn up.
		rig.Run(f.n.w.t, f.n.emit("refused", "n=1")).Exits(1, "disk is full")
	case killed:
		result.Exits(1)
		f.finish()
	default:
		result.OK()
		f.enter()
	}
}

// finish hands the whole share in again, if it is not known to be stored.
func (f *feed) finish() {
	if len(f.rest) > 0 {
		f.end(false, false)
	} else if !f.stored {
		f.repeat()
		f.enter()
	}
}

func (f *feed) repeat() {
	emit := f.command()
	emit.Stdin = strings.NewReader(strings.Join(f.lines, ""))
	rig.Run(f.n.w.t, emit).OK()
}

func (f *feed) enter() {
	f.stored = true
	f.n.w.ledger.Add(f.n.ticks, len(f.lines), f.began, time.Now())
}
