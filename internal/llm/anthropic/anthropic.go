// Package anthropic is a client for Anthropic's Messages API and for servers that imitate it.
package anthropic

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"tendril/internal/llm"
	"tendril/internal/llm/chat"
	"tendril/internal/llm/endpoint"
)

const (
	defaultURL = "https://api.anthropic.com"
	version    = "2023-06-01"
	// DefaultWindow is what every Claude has at least.
	DefaultWindow = 200_000
)

type client struct {
	endpoint *endpoint.Endpoint
	model    string
	window   int
}

// Open is an [llm.Opener].
func Open(p llm.Provider, model string) (llm.Model, error) {
	p.Headers = slices.Concat(p.Headers, []llm.Pair{{Name: "Anthropic-Version", Value: version}})
	e, err := endpoint.New(p, defaultURL, endpoint.KeyIn("X-Api-Key", ""))
	if err != nil {
		return nil, err
	}
	// Anthropic's clients take a URL without the version, and OpenAI's one with it.
	e.URL.Path = strings.TrimSuffix(strings.TrimSuffix(e.URL.Path, "/"), "/v1")
	return chat.NewModel(p, model, DefaultWindow, e, client{e, model, cmp.Or(p.ContextWindow, DefaultWindow)}.exchange), nil
}

func (c client) exchange(ctx context.Context, req llm.Request, draft *chat.Draft) error {
	return c.endpoint.Ask(ctx, "v1/messages", c.encode(req), func(answer io.Reader) error {
		return read(answer, c.model, draft)
	})
}

type object = map[string]any

func (c client) encode(req llm.Request) object {
	req, out := Tune(c.model, c.window, req)
	out["model"], out["stream"], out["max_tokens"] = c.model, true, req.MaxTokens
	if len(req.Schema) > 0 {
		config, _ := out["output_config"].(object)
		if config == nil {
			config = object{}
		}
		config["format"] = object{"type": "json_schema", "schema": req.Schema}
		out["output_config"] = config
	}
	system, turns := chat.Turns(req)
	if system != "" {
		out["system"] = blocks(chat.Turn{Parts: []chat.Part{{Text: system}}, Cache: req.CacheKey != ""})
	}
	var messages, tools []object
	for _, turn := range turns {
		messages = append(messages, object{"role": turn.Role, "content": blocks(turn)})
	}
	out["messages"] = messages
	for _, tool := range req.Tools {
		tools = append(tools, object{"name": tool.Name, "description": tool.Summary, "input_schema": chat.Schema(tool)})
		out["tools"] = tools
	}
	return out
}

// Picture returns the block that carries an image.
func Picture(image llm.Image) map[string]any {
	return object{"type": "image", "source": object{"type": "base64", "media_type": image.Type, "data": image.Data}}
}

func blocks(turn chat.Turn) (out []any) {
	for i, part := range turn.Parts {
		var block object
		switch {
		case part.Thought != nil:
			out = append(out, part.Thought)
			continue
		case part.Image != nil:
			block = Picture(*part.Image)
		case part.Call != nil:
			block = object{"type": "tool_use", "id": part.Call.ID, "name": part.Call.Name, "input": json.RawMessage(part.Call.Args)}
		case part.Result != nil:
			block = object{"type": "tool_result", "tool_use_id": part.Result.CallID, "content": part.Result.Text}
		default:
			block = object{"type": "text", "text": part.Text}
		}
		if turn.Cache && i == len(turn.Parts)-1 {
			block["cache_control"] = object{"type": "ephemeral"}
		}
		out = append(out, block)
	}
	return out
}
