// Package responses is a client for OpenAI's Responses API, which Codex speaks too.
// It has the server store nothing: reasoning travels back encrypted.
package responses

import (
	"context"
	"io"
	"path"

	"tendril/internal/llm"
	"tendril/internal/llm/chat"
	"tendril/internal/llm/endpoint"
	"tendril/internal/llm/openai"
	"tendril/internal/llm/openai/wire"
)

// minOutput is the least that max_output_tokens may be.
const minOutput = 16

type client struct {
	endpoint *endpoint.Endpoint
	model    string
	// codex is the back end of ChatGPT's plans, which needs instructions and takes no limit.
	codex bool
}

// Open is an [llm.Opener].
func Open(p llm.Provider, model string) (llm.Model, error) {
	e, err := endpoint.New(p, openai.DefaultURL, endpoint.Bearer)
	if err != nil {
		return nil, err
	}
	return chat.NewModel(p, model, openai.DefaultWindow, e, client{e, model, path.Base(e.URL.Path) == "codex"}.exchange), nil
}

func (c client) exchange(ctx context.Context, req llm.Request, draft *chat.Draft) error {
	return c.endpoint.Ask(ctx, "responses", c.encode(req), func(answer io.Reader) error {
		return read(answer, c.model, draft)
	})
}

type object = map[string]any

func (c client) encode(req llm.Request) object {
	system, turns := chat.Turns(req)
	var input []any
	for _, turn := range turns {
		input = append(input, c.items(turn)...)
	}
	out := object{"model": c.model, "input": input, "stream": true, "store": false}
	if system == "" && c.codex {
		system = "Be helpful."
	}
	if system != "" {
		out["instructions"] = system
	}
	// OpenAI sends it unasked where there is any, and refuses the question where there is none.
	if c.codex || req.Think != "" && req.Think != "off" {
		out["include"] = []string{"reasoning.encrypted_content"}
	}
	if req.Think != "" {
		out["reasoning"] = object{"effort": openai.Effort(req.Think)}
	}
	if req.MaxTokens > 0 && !c.codex {
		out["max_output_tokens"] = max(req.MaxTokens, minOutput)
	}
	if req.CacheKey != "" {
		out["prompt_cache_key"] = chat.CacheKey(req)
	}
	// Strict, which is the default for tools, would make every property required.
	if len(req.Schema) > 0 {
		out["text"] = object{"format": object{"type": "json_schema", "name": "reply", "schema": req.Schema, "strict": false}}
	}
	var tools []object
	for _, tool := range req.Tools {
		tools = append(tools, object{"type": "function", "name": tool.Name, "description": tool.Summary, "parameters": chat.Schema(tool), "strict": false})
		out["tools"] = tools
	}
	return out
}

// items have no ids, which would refer to what the server was told not to store.
func (c client) items(turn chat.Turn) (items []any) {
	var content []object // of the user's message, which follows any results
	for _, part := range turn.Parts {
		switch {
		case part.Thought != nil:
			items = append(items, part.Thought)
		case part.Call != nil:
			items = append(items, object{"type": "function_call", "call_id": part.Call.ID, "name": part.Call.Name, "arguments": part.Call.Args})
		case part.Result != nil:
			items = append(items, object{"type": "function_call_output", "call_id": part.Result.CallID, "output": part.Result.Text})
		case part.Image != nil:
			content = append(content, object{"type": "input_image", "image_url": wire.DataURL(*part.Image), "detail": "auto"})
		case turn.Role == llm.User:
			content = append(content, object{"type": "input_text", "text": part.Text})
		default:
			message := object{"type": "message", "role": turn.Role, "content": []object{{"type": "output_text", "text": part.Text}}}
			// Without it, newer models take a remark on the way to a call for an answer.
			if turn.Parts[len(turn.Parts)-1].Call != nil && (c.codex || c.endpoint.URL.Hostname() == "api.openai.com") {
				message["phase"] = "commentary"
			}
			items = append(items, message)
		}
	}
	if len(content) > 0 {
		items = append(items, object{"type": "message", "role": llm.User, "content": content})
	}
	return items
}
