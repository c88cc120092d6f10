package sessions

import (
	"time"

	"tendril/hub/turn"
	"tendril/internal/llm"
	"tendril/nodeproto"
)

// format stamps every line.
const format = 1

// Type says what an entry records.
type Type string

// The types of entry.
const (
	User      Type = "user"
	Assistant Type = "assistant"
	// Intent is synced before a tool changes anything. An intent with no result
	// after it is a call whose outcome nobody knows.
	Intent Type = "intent"
	Result Type = "tool"
	// Reset hides everything before it from the model.
	Reset   Type = "reset"
	Outcome Type = "outcome"
)

// Entry is one line of a transcript.
type Entry struct {
	Version int       `json:"v"`
	Time    time.Time `json:"time"`
	// Turn is the id of the message that the entry belongs to.
	Turn string `json:"turn"`
	Type Type   `json:"type"`
	From string `json:"from,omitempty"`
	Text string `json:"text,omitempty"`
	// Media are files as they came, and Images the copies that a model is shown.
	Media  []nodeproto.Blob `json:"media,omitempty"`
	Images []nodeproto.Blob `json:"images,omitempty"`

	Model     string         `json:"model,omitempty"`
	Usage     llm.Usage      `json:"usage,omitzero"`
	Truncated bool           `json:"truncated,omitempty"`
	Calls     []llm.ToolCall `json:"calls,omitempty"`
	// Call is the id of the tool call that an intent or a result is about.
	Call string `json:"call,omitempty"`

	Status turn.Status      `json:"status,omitempty"`
	Error  *nodeproto.Error `json:"error,omitempty"`
}

// weight is roughly the memory that the entry takes.
func (e Entry) weight() int {
	weight := 400 + len(e.Text)
	for _, call := range e.Calls {
		weight += len(call.Args)
	}
	return weight
}
