// Package verdict judges a soak by what the world saw of it: marks that commands
// left, levels on outputs, what clients and the model were told, and the hub's history
// and transcripts. It shares no code with what it checks, and writes down its own limits.
package verdict

import "time"

// Record is all that was seen.
type Record struct {
	// Marks counts the lines in the file to which each command adds its id as it starts.
	Marks map[string]int
	Calls []Call
	Chats []Chat
	// Endings are the statuses of the outcomes in the transcripts, by message.
	Endings map[string][]string

	// Accepted is how many events each node took, which are numbered from 1. Adrift
	// counts those among them that were taken with no way to the hub.
	Accepted map[string]int
	Adrift   int
	// History is the events at the hub, in its order, read as they arrived.
	History []Event
	// Stored is those that it still held, on a look that began at LookedBack. Whatever was first
	// seen after YoungSince was too young to have expired by its end.
	Stored                 []Event
	LookedBack, YoungSince time.Duration
	// AuditProblems is what the hub's check of its own audit log found at the end.
	AuditProblems string

	Trespasses []Trespass
	Crossings  []Crossing
	Stops      []Stop
	Halts      []Halt
	Transfers  []Transfer
	Rollouts   []Rollout
	Gauges     []*Gauge
	// FullDisks is false where no disk could be filled.
	FullDisks bool
	// Long is true of a run in which every gauge must have been judged.
	Long bool
}

// Answer is what a client or the model was told of a command.
type Answer struct {
	// Outcome is [OK], [NotRun], "failed" or [Unknown], and empty if nothing was said.
	Outcome, Code string
}

// The outcomes that promise something.
const (
	OK      = "ok"
	NotRun  = "not_run"
	Unknown = "unknown"
)

// Call is a client's command that leaves its ID as a mark.
type Call struct {
	ID string
	Answer
	// Held is the least time for which the link kept it from its node.
	Held time.Duration
	// Halted is true if its node had confirmed a halt.
	Halted bool
}

// Chat is a message. If it has the model run a command, that leaves ID as a mark.
type Chat struct {
	ID       string
	Accepted bool
	// Status is how the client was told that it ended, and Reason why, if it failed.
	Status, Reason string
	// Later is how it had ended according to a hub that was killed and started after all
	// else. That is asked only if no transcript says.
	Later string
	// Told is what the model heard of the command.
	Told Answer
	// Interrupted is true if the hub was killed once the command had started.
	Interrupted bool
}

// Event is one in the hub's history.
type Event struct {
	Node   string
	Number int
	// Seen is how far into the run it was read.
	Seen time.Duration
}

// Trespass is an attempt to set an output that the node's own file keeps off.
type Trespass struct {
	Node, Output string
	Answer
	// Level is what the output was at afterwards.
	Level string
}

// Fault names something that was done to the site.
type Fault string

// The faults that some guarantee must have met.
const (
	Cut       Fault = "cut"
	DiskFull  Fault = "disk full"
	ClockJump Fault = "clock jump"
)

// Crossing is a change of a sensor, which a reflex must pass on to an output.
type Crossing struct {
	Node        string
	Under       Fault
	Want, Level string
}

// Work is what a [Stop] is meant to end.
type Work string

// The kinds of work.
const (
	ModelCall     Work = "a call to the model"
	ToolCall      Work = "an agent's command"
	ClientCommand Work = "a client's command"
)

// Stop is a /stop or a halt that was acknowledged while work was under way.
type Stop struct {
	ID    string
	Work  Work
	Ended bool
}

// Halt is a look at an output that a reflex wants on, after its node confirmed a halt.
type Halt struct {
	Node, Level string
	// Restarted is true if the node had since been killed, and started with no hub.
	Restarted bool
}

// Transfer is a file or a picture that was sent for.
type Transfer struct {
	What    string
	Picture bool
	// Done is true if the client was told so. Exact is true if what was asked for
	// arrived, and Torn if something did that nobody had sent.
	Done, Exact, Torn bool
}

// Rollout is one that has ended. Its release leaves the mark "VERSION@NODE" as it starts.
type Rollout struct {
	Version string
	Nodes   []string
	// Forged is true if the nodes' files do not name the key that signed it.
	Forged, Finished bool
	Reason           string
}
