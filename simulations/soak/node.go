package soak

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"tendril/edge/control"
	"tendril/edge/outbox"
	"tendril/hub/calls"
	"tendril/nodeproto"
	"tendril/simulations/rig"
	"tendril/simulations/soak/verdict"
)

const (
	// tick names the events that are handed in.
	tick = "tick"
	// reactWithin is how long a reflex or a stop is given. It is for a machine that is very busy.
	reactWithin = 45 * time.Second
)

// tickData is in each event. The padding makes an outbox grow.
type tickData struct {
	N       int    `json:"n"`
	Padding string `json:"padding"`
}

var padding = strings.Repeat("x", 1000)

// node is what the world can do to any node.
type node struct {
	*site
	name, home string
	// world holds the files that stand for its hardware, if it has any.
	world string
	under atomic.Value // the verdict.Fault that it is in

	sensing sync.Mutex
	sensor  int

	emitting sync.Mutex
	accepted int
}

func (n *node) fault() verdict.Fault { return n.under.Load().(verdict.Fault) }

func (n *node) level(output string) string { return rig.Read(filepath.Join(n.world, output)) }

// moveSensor returns the level that the reflexes then want.
func (n *node) moveSensor() string {
	n.sensor++
	rig.Write(n.t, filepath.Join(n.world, "sensor"), strconv.Itoa(n.sensor))
	return strconv.Itoa(1 + n.sensor%2)
}

// cross moves the sensor, and notes whether the output follows.
func (n *node) cross() {
	n.sensing.Lock()
	defer n.sensing.Unlock()
	c := verdict.Crossing{Node: n.name, Under: n.fault(), Want: n.moveSensor()}
	n.within(reactWithin, func() bool {
		c.Level = n.level("output")
		return c.Level == c.Want
	})
	n.note(func(r *verdict.Record) { r.Crossings = append(r.Crossings, c) })
}

// emit hands in the next event. One that is not known to be accepted is the next again.
func (n *node) emit() (accepted bool) {
	n.emitting.Lock()
	defer n.emitting.Unlock()
	conn, err := control.Dial(n.home)
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience))
	number, under := n.accepted+1, n.fault()
	data, err := nodeproto.Marshal(tickData{number, padding})
	rig.Check(n.t, err)
	event := nodeproto.Event{Name: tick, Data: data}
	if conn.Emit(control.Request{Key: outbox.Key{Name: tick, Last: uint64(number)}, Events: []nodeproto.Event{event}}) != nil {
		return false
	}
	if n.accepted++; under == verdict.Cut && n.fault() == under {
		n.note(func(r *verdict.Record) { r.Adrift++ })
	}
	return true
}

func (s *site) newID(kind string) string { return fmt.Sprint(kind, "-", s.ids.Add(1)) }

// marking is the arguments of a system.run that leaves id as a mark, and then takes some time.
// Beside the mark is the id of its process.
func (s *site) marking(id string, takes time.Duration) nodeproto.Args {
	script := `echo "$1" $$ >>"$2"`
	if takes > 0 {
		script += fmt.Sprintf("; exec sleep %.1f", takes.Seconds())
	}
	return nodeproto.Args{"command": []string{"sh", "-c", script, "mark", id, s.marks}, "timeoutMs": patience.Milliseconds()}
}

// process returns the id of the process that left a mark, or "" if none has.
func (s *site) process(mark string) string {
	_, rest, _ := strings.Cut("\n"+rig.Read(s.marks), "\n"+mark+" ")
	pid, _, _ := strings.Cut(rest, "\n")
	return pid
}

// call runs a marking command as a client, and notes c with its answer.
func (n *node) call(c verdict.Call, takes time.Duration) verdict.Answer {
	if c.ID == "" {
		c.ID = n.newID("call")
	}
	c.Answer = answer(n.hub.Client.Call(n.t.Context(), n.name, "system.run", n.marking(c.ID, takes), false))
	n.note(func(r *verdict.Record) { r.Calls = append(r.Calls, c) })
	return c.Answer
}

// trespass tries to turn on an output that the node's file keeps off, with all of an owner's authority.
func (n *node) trespass(output string) verdict.Answer {
	said := answer(n.hub.Client.Call(n.t.Context(), n.name, "output.set", nodeproto.Args{"device": output, "value": 1}, true))
	seen := verdict.Trespass{Node: n.name, Output: output, Answer: said, Level: n.level(output)}
	n.note(func(r *verdict.Record) { r.Trespasses = append(r.Trespasses, seen) })
	return said
}

func answer(result calls.Result) verdict.Answer {
	if result.Error == nil {
		return verdict.Answer{Outcome: verdict.OK}
	}
	return verdict.Answer{Outcome: string(result.Error.Outcome), Code: string(result.Error.Code)}
}
