package soak_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tendril/simulations/rig"
)

// mutation switches off one mechanism, by changing one line of a program.
type mutation struct{ guarantee, effect, program, file, from, to string }

var mutations = []mutation{
	{"G1", "a tool that was in flight is run again", "tendril", "hub/agent/tool.go",
		"if p.intended {", "if false {"},
	{"G2", "a batch counts as delivered once it is sent", "tendril-edge", "edge/outbox/send.go",
		"ack, answered := await(ctx, answer)", "ack, answered := nodeproto.Ack{Stream: b.Stream, Last: b.Last()}, true"},
	{"G3", "no call is ever late", "tendril-edge", "edge/dispatch/dispatch.go",
		"call, bootclock.Now())", "call, min(bootclock.Now(), call.StartBy))"},
	{"G4", "minOff is ignored", "tendril-edge", "edge/outputs/outputs.go",
		"case !o.on && elapsed < o.MinOff:", "case false:"},
	{"G5", "a reflex records first and acts afterwards", "tendril-edge", "edge/reflex/steps.go",
		"case t.untilHalt == nil:", `case t.untilHalt == nil || r.Outbox.Accept(state{}.Key, []nodeproto.Event{{Name: "acting"}}) != nil:`},
	{"G6", "a restart forgets a halt", "tendril-edge", "edge/halt/halt.go",
		`Halted: word != "running"`, `Halted: word == ""`},
	{"growth", "the audit log never expires", "tendril", "hub/audit/expire.go",
		"doomed = closed[:i]", "doomed = closed[i:i]"},
}

// apply returns the file's path, and what is to stand in for it.
func (m mutation) apply(t *testing.T) (path, mutated string) {
	path, err := filepath.Abs(filepath.Join("..", "..", m.file))
	rig.Check(t, err)
	source, err := os.ReadFile(path)
	rig.Check(t, err)
	if n := strings.Count(string(source), m.from); n != 1 {
		t.Fatalf("%s has %q %d times, so the mutation for %s (%s) needs another line", m.file, m.from, n, m.guarantee, m.effect)
	}
	return path, strings.Replace(string(source), m.from, m.to, 1)
}

func TestEachMutationStillFindsItsLine(t *testing.T) {
	for _, m := range mutations {
		m.apply(t)
	}
}
