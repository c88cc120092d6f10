package chat

import (
	"encoding/json"
	"slices"
	"strings"

	"tendril/internal/llm"
)

// Portable returns messages in a form that every server accepts.
//
// Tool messages lose their pictures to a user message, which follows the last
// tool message of the step because nothing may come between those. Arguments
// that are not a JSON object become an empty one, or a single slip by the model
// would have every later request refused.
func Portable(messages []llm.Message) []llm.Message {
	out := make([]llm.Message, 0, len(messages))
	var pictures []llm.Image
	var sources []string
	for i, m := range messages {
		if m.Role == llm.ToolResult && len(m.Images) > 0 {
			pictures, sources = append(pictures, m.Images...), append(sources, m.Tool)
			m.Images = nil
		}
		m.Calls = slices.Clone(m.Calls)
		for j, call := range m.Calls {
			if !strings.HasPrefix(strings.TrimSpace(call.Args), "{") || !json.Valid([]byte(call.Args)) {
				m.Calls[j].Args = "{}"
			}
		}
		out = append(out, m)
		if stepEnds := i+1 == len(messages) || messages[i+1].Role != llm.ToolResult; stepEnds && len(pictures) > 0 {
			out = append(out, llm.Message{Role: llm.User, Text: "Pictures returned by " + strings.Join(sources, ", ") + ":", Images: pictures})
			pictures, sources = nil, nil
		}
	}
	return out
}

// HasPictures reports whether any message of req carries one.
func HasPictures(req llm.Request) bool {
	return slices.ContainsFunc(req.Messages, func(m llm.Message) bool { return len(m.Images) > 0 })
}
