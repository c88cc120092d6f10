package rollout

import "time"

// Rollout is one change on its way to some nodes. It is not safe for concurrent use.
type Rollout struct {
	Course
	Targets []Target
}

// Course is what concerns the rollout as a whole.
type Course struct {
	Plan  Plan  `json:"plan"`
	Phase Phase `json:"phase"`
	// Back is true once it has been told to roll back.
	Back bool `json:"back,omitempty"`
	// Reason says why it stopped.
	Reason string `json:"reason,omitempty"`
	// Wave counts the waves that have begun, canaries included.
	Wave int `json:"wave"`
}

// Phase is how a rollout stands. In any but Running nothing is sent, though nodes
// that have been sent the change are followed to their end.
type Phase string

// A person pauses and cancels a rollout. It stops and finishes by itself.
const (
	Running   Phase = "running"
	Paused    Phase = "paused"
	Stopped   Phase = "stopped"
	Finished  Phase = "finished"
	Cancelled Phase = "cancelled"
)

// Target is one node's part in a rollout.
type Target struct {
	// Node is what it was called at the start, and Device tells it from others whatever it is called later.
	Node   string `json:"node"`
	Device string `json:"device,omitempty"`
	// Group, such as a platform, is the nodes for which this one can be a canary.
	Group  string `json:"group,omitempty"`
	Step   Step   `json:"step"`
	Reason string `json:"reason,omitempty"`
	Wave   int    `json:"wave,omitempty"`
	Canary bool   `json:"canary,omitempty"`
	// Back is true if Step is about taking the change back.
	Back bool `json:"back,omitempty"`
	// Before is what the node had before it was first sent the change, and Runs what it had last.
	Before string `json:"before,omitempty"`
	Runs   string `json:"runs,omitempty"`
	// Touched is true if the change may have reached the node, and Sends counts the tries of this round.
	Touched bool `json:"touched,omitempty"`
	Sends   int  `json:"sends,omitempty"`
	// Stale is the node's last [Report.Attempt] from before the latest send, and Taken is true if it accepted that send.
	Stale string `json:"stale,omitempty"`
	Taken bool   `json:"taken,omitempty"`
	// Unwatched is true if the hub has been down since that send.
	Unwatched bool `json:"unwatched,omitempty"`
	// Excused marks a failure that a person has seen, and resumed past.
	Excused bool `json:"excused,omitempty"`
	// TakenBy names a later rollout that has taken the node over.
	TakenBy string `json:"takenBy,omitempty"`
	// Until is when the present step's wait ends.
	Until time.Time `json:"until,omitzero"`
}

// Step is how far one node has come.
type Step string

// The steps, in order.
const (
	Waiting Step = "waiting"
	// Chosen is in the present wave, and about to be asked how it stands.
	Chosen  Step = "chosen"
	Sending Step = "sending"
	// Trying may have been sent the change. Only the node can say what came of it.
	Trying  Step = "trying"
	Soaking Step = "soaking"
	Done    Step = "done"
	Failed  Step = "failed"
	Skipped Step = "skipped"
)

// Active reports whether the node is in the present wave.
func (t Target) Active() bool {
	return t.Step == Chosen || t.Step == Sending || t.Step == Trying || t.Step == Soaking
}

// Open reports whether the node has yet to get the change, and no later rollout has taken it over.
func (t Target) Open() bool { return t.TakenBy == "" && t.Step != Done && t.Step != Skipped }

// Over reports whether this rollout will never send the node the change, even if it is resumed.
func (t Target) Over() bool {
	return t.Step == Done || t.Step == Skipped || t.Step == Failed && t.TakenBy != ""
}

// Report is what a node says of a change.
type Report struct {
	// Has is true if the node has the change, and has committed to it.
	Has bool
	// Busy is true while it tries this change or any other, in either direction.
	Busy bool
	// Failure is why its last attempt failed, if that was an attempt at what is now asked of it.
	Failure string
	// Unlinked is true if all that is known against that attempt is that it lacked the hub.
	Unlinked bool
	// Attempt tells that attempt from earlier ones, so that an old failure is not taken for a new one.
	Attempt string
	// Runs names what it has now, such as a version.
	Runs string
}

// Presence is whether a node can be worked on.
type Presence struct {
	// Away is why it cannot be now, such as "offline".
	Away string
	// Gone is true if it never can again.
	Gone bool
}

// Delivery is what became of a send.
type Delivery int

const (
	// Taken was accepted, so the node will report a new [Report.Attempt].
	Taken Delivery = iota
	// Lost was cut short, or its answer was.
	Lost
	// Deferred did nothing, and may work later.
	Deferred
	// Refused failed for good.
	Refused
)

// New returns a running rollout. Each target is Waiting or Skipped.
func New(plan Plan, targets []Target) *Rollout {
	return &Rollout{Course: Course{Plan: plan, Phase: Running}, Targets: targets}
}

// Target returns a node's part, or nil.
func (r *Rollout) Target(node string) *Target {
	for i := range r.Targets {
		if r.Targets[i].Node == node {
			return &r.Targets[i]
		}
	}
	return nil
}

func (r *Rollout) each(yield func(*Target) bool) {
	for i := range r.Targets {
		if !yield(&r.Targets[i]) {
			return
		}
	}
}

// State is the phase in words that include the direction.
func (c Course) State() string {
	switch {
	case !c.Back:
		return string(c.Phase)
	case c.Phase == Running:
		return "rolling back"
	case c.Phase == Finished:
		return "rolled back"
	default:
		return "rollback " + string(c.Phase)
	}
}
