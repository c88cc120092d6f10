package llm

import "crypto/rand"

// NewCallID makes a [ToolCall.ID].
func NewCallID() string { return "call_" + rand.Text() }
