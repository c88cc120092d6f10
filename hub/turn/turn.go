// Package turn holds what passes between a sender and an agent: the message, the
// events while it is worked on, and its one outcome.
package turn

import (
	"tendril/hub/access"
	"tendril/hub/approvals"
	"tendril/internal/llm"
	"tendril/nodeproto"
)

// Session names one conversation with one agent.
type Session struct {
	Agent string `json:"agent"`
	Name  string `json:"name"`
}

func (s Session) String() string { return "agent:" + s.Agent + ":" + s.Name }

// Message is something said to an agent.
type Message struct {
	// ID makes sending idempotent: a second message with it is the first one.
	ID      string           `json:"id"`
	Session Session          `json:"session"`
	From    access.Caller    `json:"from"`
	Text    string           `json:"text"`
	Images  []nodeproto.Blob `json:"images,omitempty"`
	// Instructions add to the agent's own, for this turn.
	Instructions string `json:"instructions,omitempty"`
	// Earlier is history that the sender keeps itself.
	Earlier []Remark `json:"earlier,omitempty"`
	// NoTools withholds every tool for this turn.
	NoTools bool `json:"noTools,omitempty"`
	// Deliver names a channel that gets the reply as well.
	Deliver string `json:"deliver,omitempty"`
}

// Remark is one message of a history that the sender keeps.
type Remark struct {
	Role   llm.Role         `json:"role"`
	Text   string           `json:"text"`
	Images []nodeproto.Blob `json:"images,omitempty"`
}

// Status is how a turn ended.
type Status string

// Every accepted message ends in exactly one of these.
const (
	Answered Status = "answered"
	Silent   Status = "silent"
	Stopped  Status = "stopped"
	Failed   Status = "failed"
)

// Outcome is the end of a turn.
type Outcome struct {
	ID     string `json:"id"`
	Status Status `json:"status"`
	Reply  string `json:"reply"`
	// Media are the files that tools produced during the turn.
	Media []nodeproto.Blob `json:"media,omitempty"`
	Usage llm.Usage        `json:"usage,omitzero"`
	// Truncated is true if the model ran out of room before it had finished.
	Truncated bool `json:"truncated,omitempty"`
	// Error says why a turn failed or was stopped.
	Error *nodeproto.Error `json:"error,omitempty"`
}

// Summary is the reply, or else why there is none.
func (o Outcome) Summary() string {
	if o.Error != nil {
		return "No answer: " + o.Error.Message
	}
	return o.Reply
}

// Event is news of a turn. Exactly one field is set.
type Event struct {
	// Accepted is the message's id, once the message is on disk.
	Accepted string `json:"accepted,omitempty"`
	// Text is the next piece of what the model says.
	Text string `json:"text,omitempty"`
	// Progress is a note for whoever is waiting.
	Progress string `json:"progress,omitempty"`
	// Tool is a call that is about to run.
	Tool *llm.ToolCall `json:"tool,omitempty"`
	// Media is a file that a tool has produced.
	Media *nodeproto.Blob `json:"media,omitempty"`
	// Approval is a request that the turn now waits on.
	Approval *approvals.Request `json:"approval,omitempty"`
	// Done is always the last event.
	Done *Outcome `json:"done,omitempty"`
}
