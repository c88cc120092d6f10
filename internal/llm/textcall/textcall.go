// Package textcall recovers tool calls that a model wrote out as text, as small
// models do, so that they are acted on and never shown as the answer.
package textcall

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"tendril/internal/llm"
	"tendril/internal/llm/chat"
	"tendril/internal/llm/endpoint"
)

// Wrap returns a model whose written-out calls are in [llm.Reply.Calls] and in
// neither its text nor its stream. That includes calls of tools that were not
// offered: it is for the agent to refuse them.
func Wrap(model llm.Model) llm.Model { return wrapped{model} }

type wrapped struct{ llm.Model }

func (w wrapped) Chat(ctx context.Context, req llm.Request, stream func(llm.Delta)) (llm.Reply, error) {
	send := func(delta llm.Delta) {
		if stream != nil && delta != (llm.Delta{}) {
			stream(delta)
		}
	}
	s := sieve{tools: req.Tools}
	reply, err := w.Model.Chat(ctx, req, func(delta llm.Delta) {
		delta.Text = s.write(delta.Text)
		send(delta)
	})
	if err != nil {
		return llm.Reply{}, err
	}
	send(llm.Delta{Text: s.close()})
	reply.Text = string(s.prose)
	native := reply.Calls
	for _, call := range s.calls {
		// Some servers parse a call and leave it in the text as well.
		if !slices.ContainsFunc(native, func(other llm.ToolCall) bool { return same(call, other) }) {
			reply.Calls = append(reply.Calls, call)
		}
	}
	if len(reply.Calls) > chat.MaxCalls {
		return llm.Reply{}, endpoint.ErrTooLong
	}
	return reply, nil
}

func same(a, b llm.ToolCall) bool {
	var argsA, argsB any
	return a.Name == b.Name &&
		json.Unmarshal([]byte(a.Args), &argsA) == nil && json.Unmarshal([]byte(b.Args), &argsB) == nil &&
		reflect.DeepEqual(argsA, argsB)
}
