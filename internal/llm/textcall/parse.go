package textcall

import (
	"cmp"
	"encoding/json"
	"regexp"

	"tendril/internal/llm"
	"tendril/internal/llm/openai/wire"
)

// written is a call, or an envelope around calls, as models write them.
type written struct {
	Name       string         `json:"name"`
	Arguments  wire.Arguments `json:"arguments"`
	Parameters wire.Arguments `json:"parameters"`
	Function   *written       `json:"function"`
	ToolCalls  []written      `json:"tool_calls"`
}

var looseName = regexp.MustCompile(`name['"]?\s*:\s*['"]([\w.-]+)`)

// parse returns the calls in text. What cannot be read becomes one call whose
// arguments are not valid JSON, so that the agent has the model try again.
func parse(text []byte) []llm.ToolCall {
	var all written
	var into any = &all
	if text[0] == '[' {
		into = &all.ToolCalls
	}
	if json.Unmarshal(text, into) == nil {
		if calls := all.calls(); len(calls) > 0 {
			return calls
		}
	}
	call := llm.ToolCall{ID: llm.NewCallID(), Name: "unnamed", Args: "unreadable call: " + string(text)}
	if match := looseName.FindSubmatch(text); match != nil {
		call.Name = string(match[1])
	}
	return []llm.ToolCall{call}
}

func (w written) calls() []llm.ToolCall {
	if w.Function != nil {
		return w.Function.calls()
	}
	if w.Name != "" {
		return []llm.ToolCall{{ID: llm.NewCallID(), Name: w.Name, Args: string(cmp.Or(w.Arguments, w.Parameters, "{}"))}}
	}
	var calls []llm.ToolCall
	for _, inner := range w.ToolCalls {
		calls = append(calls, inner.calls()...)
	}
	return calls
}
