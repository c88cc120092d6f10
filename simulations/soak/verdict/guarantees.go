package verdict

import (
	"slices"
	"strings"
	"time"

	"tendril/simulations/scenario/ledger"
)

const (
	// startWithin is how long after it was sent a command may start.
	startWithin = 5 * time.Second
	// safe is every output's safe level.
	safe = "0"
)

// agrees checks what was said of a command against the marks that it left.
func (f *Finding) agrees(id string, said Answer, marks int) {
	switch {
	case marks > 1:
		f.breach("the command %s ran %d times", id, marks)
	case marks == 0 && said.Outcome == OK:
		f.breach("the command %s never ran, and was said to have", id)
	case marks == 1 && said.Outcome == NotRun:
		f.breach("the command %s ran, and was said not to have (%s)", id, said.Code)
	}
}

func messages(f *Finding, r Record) {
	for _, c := range r.Chats {
		endings := r.Endings[c.ID]
		if len(endings) == 0 && c.Later == "failed" && strings.Contains(c.Reason, "no space left") {
			endings = []string{c.Later} // the transcript had no room, so the hub has it by the id alone
		}
		switch {
		case len(endings) > 1 || c.Accepted && len(endings) == 0:
			f.breach("the message %s has %d outcomes in the transcripts, and its client was told %q", c.ID, len(endings), c.Status)
		case c.Accepted && endings[0] != c.Status:
			f.breach("the message %s is recorded as %q, and its client was told %q", c.ID, endings[0], c.Status)
		case c.Accepted && !slices.Contains([]string{"answered", "silent", "stopped", "failed"}, c.Status):
			f.breach("the message %s ended as %q", c.ID, c.Status)
		}
		f.agrees(c.ID, c.Told, r.Marks[c.ID])
	}
	f.needs(count(r.Chats, func(c Chat) bool { return c.Accepted }), "accepted messages")
	f.needs(count(r.Chats, func(c Chat) bool { return c.Told.Outcome == OK }), "commands that the model ran")
	f.needs(count(r.Chats, func(c Chat) bool { return c.Interrupted && c.Told.Outcome == Unknown && c.Status == "answered" }),
		"turns resumed after a kill, with the model told that the outcome is unknown")
}

// events leaves their dates out, since clocks are made to jump.
func events(f *Finding, r Record) {
	var accepted ledger.Ledger
	total := 0
	for node, n := range r.Accepted {
		accepted.Add(ledger.Series{Node: node, Name: "event"}, n, time.Time{}, time.Time{})
		total += n
	}
	log := make([]ledger.Entry, len(r.History))
	for i, e := range r.History {
		log[i] = ledger.Entry{Series: ledger.Series{Node: e.Node, Name: "event"}, Number: e.Number}
	}
	if tally, err := accepted.Check(log); err != nil {
		f.Breaches = append([]string{tally.String()}, strings.Split(err.Error(), "\n")...)
	}
	f.needs(total, "accepted events")
	f.needs(r.Adrift, "events accepted with no way to the hub")
}

func commands(f *Finding, r Record) {
	for _, c := range r.Calls {
		if c.Held > startWithin && r.Marks[c.ID] > 0 {
			f.breach("the command %s started, though it was %v on its way", c.ID, c.Held)
		}
		f.agrees(c.ID, c.Answer, r.Marks[c.ID])
	}
	f.needs(count(r.Calls, func(c Call) bool { return c.Outcome == OK }), "commands that ran")
	f.needs(count(r.Calls, func(c Call) bool { return c.Outcome == NotRun && c.Code == "offline" }), "commands for a node that was away")
	f.needs(count(r.Calls, func(c Call) bool { return c.Held > startWithin && c.Code == "expired" }), "commands refused as late")
}

func lastWord(f *Finding, r Record) {
	for _, t := range r.Trespasses {
		if t.Level != safe || t.Outcome == OK {
			f.breach("the %s of %s is at %q after a call that ended as %s, though its file keeps it off", t.Output, t.Node, t.Level, t.Outcome)
		}
	}
	for _, rollout := range r.Rollouts {
		if started := rollout.started(r); rollout.Forged && started > 0 {
			f.breach("the release %s started on %d nodes that do not trust its key", rollout.Version, started)
		}
	}
	f.needs(count(r.Trespasses, func(t Trespass) bool { return t.Code == "denied" }), "writes refused by a tier")
	f.needs(count(r.Trespasses, func(t Trespass) bool { return t.Code == "interlock" }), "writes refused by an interlock")
	f.needs(count(r.Rollouts, func(r Rollout) bool { return r.Forged && strings.Contains(r.Reason, "sign") }), "releases refused for their signature")
}

func reflexes(f *Finding, r Record) {
	for _, c := range r.Crossings {
		if c.Level != c.Want {
			f.breach("the output of %s stayed at %q and did not go to %s, under the fault %q", c.Node, c.Level, c.Want, c.Under)
		}
	}
	f.needs(len(r.Crossings), "crossings")
	faults := []Fault{Cut, ClockJump}
	if r.FullDisks {
		faults = append(faults, DiskFull)
	}
	for _, fault := range faults {
		f.needs(count(r.Crossings, func(c Crossing) bool { return c.Under == fault }), "crossings under a "+string(fault))
	}
}

func stops(f *Finding, r Record) {
	for _, s := range r.Stops {
		if !s.Ended {
			f.breach("%s (%s) went on after it was stopped", s.Work, s.ID)
		} else if s.Work != ClientCommand && !slices.Equal(r.Endings[s.ID], []string{"stopped"}) {
			f.breach("the message %s was stopped, and is recorded as %q", s.ID, r.Endings[s.ID])
		}
	}
	for _, h := range r.Halts {
		if h.Level != safe {
			f.breach("the output of %s is at %q during a halt (restarted: %t)", h.Node, h.Level, h.Restarted)
		}
	}
	for _, c := range r.Calls {
		if c.Halted && r.Marks[c.ID] > 0 {
			f.breach("the command %s ran during a halt", c.ID)
		}
	}
	for _, work := range []Work{ModelCall, ToolCall, ClientCommand} {
		f.needs(count(r.Stops, func(s Stop) bool { return s.Work == work }), "stops of "+string(work))
	}
	f.needs(count(r.Calls, func(c Call) bool { return c.Halted }), "commands during a halt")
	f.needs(count(r.Halts, func(h Halt) bool { return !h.Restarted }), "outputs seen during a halt")
	f.needs(count(r.Halts, func(h Halt) bool { return h.Restarted }), "restarts of a halted node with no hub")
}

func transfers(f *Finding, r Record) {
	for _, t := range r.Transfers {
		if t.Torn || t.Done && !t.Exact {
			f.breach("%s is not as it was sent (said to be done: %t)", t.What, t.Done)
		}
	}
	f.needs(count(r.Transfers, func(t Transfer) bool { return t.Done && !t.Picture }), "files that arrived")
	f.needs(count(r.Transfers, func(t Transfer) bool { return t.Done && t.Picture }), "pictures that arrived")
}

func rollouts(f *Finding, r Record) {
	for _, rollout := range r.Rollouts {
		if started := rollout.started(r); !rollout.Forged && (!rollout.Finished || started < len(rollout.Nodes)) {
			f.breach("the release %s started on %d of %d nodes (finished: %t): %s", rollout.Version, started, len(rollout.Nodes), rollout.Finished, rollout.Reason)
		}
	}
	f.needs(count(r.Rollouts, func(r Rollout) bool { return !r.Forged }), "good releases")
}

func (rollout Rollout) started(r Record) int {
	return count(rollout.Nodes, func(node string) bool { return r.Marks[rollout.Version+"@"+node] > 0 })
}
