// Package bedrock is a client for Amazon Bedrock's ConverseStream.
package bedrock

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"strings"

	"tendril/internal/llm"
	"tendril/internal/llm/anthropic"
	"tendril/internal/llm/chat"
	"tendril/internal/llm/endpoint"
)

// DefaultWindow is for every model but Claude.
const DefaultWindow = 128_000

type client struct {
	endpoint *endpoint.Endpoint
	model    string
	claude   bool
	window   int
}

// Open is an [llm.Opener].
func Open(p llm.Provider, model string) (llm.Model, error) {
	if p.Region == "" || strings.Trim(p.Region, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return nil, errors.New("region must name an AWS region, such as us-east-1")
	}
	e, err := endpoint.New(p, "https://bedrock-runtime."+p.Region+".amazonaws.com", signer(p.Region))
	if err != nil {
		return nil, err
	}
	c := client{endpoint: e, model: model, claude: strings.Contains(model, "claude"), window: DefaultWindow}
	if c.claude {
		c.window = anthropic.DefaultWindow
	}
	c.window = cmp.Or(p.ContextWindow, c.window)
	return chat.NewModel(p, model, c.window, e, c.exchange), nil
}

func (c client) exchange(ctx context.Context, req llm.Request, draft *chat.Draft) error {
	// An ARN's colons are escaped too, as AWS's clients do, which PathEscape would not.
	return c.endpoint.Ask(ctx, "model/"+url.QueryEscape(c.model)+"/converse-stream", c.encode(req), func(answer io.Reader) error {
		return read(answer, c.model, draft)
	})
}

type object = map[string]any

func (c client) encode(req llm.Request) object {
	out := object{}
	switch {
	case c.claude:
		var fields object
		if req, fields = anthropic.Tune(c.model, c.window, req); len(fields) > 0 {
			out["additionalModelRequestFields"] = fields
		}
	case req.Think == "" || req.Think == "off":
	case strings.Contains(c.model, "nova"):
		out["additionalModelRequestFields"] = object{"reasoningConfig": object{"type": "enabled", "maxReasoningEffort": req.Think}}
	default:
		out["additionalModelRequestFields"] = object{"reasoning_effort": req.Think}
	}
	if req.MaxTokens > 0 {
		out["inferenceConfig"] = object{"maxTokens": req.MaxTokens}
	}
	if len(req.Schema) > 0 {
		schema := object{"jsonSchema": object{"name": "reply", "schema": string(req.Schema)}}
		out["outputConfig"] = object{"textFormat": object{"type": "json_schema", "structure": schema}}
	}
	// The others refuse a cache point.
	if !c.claude && !strings.Contains(c.model, "nova") {
		req.CacheKey = ""
	}
	system, turns := chat.Turns(req)
	if system != "" {
		out["system"] = blocks(chat.Turn{Parts: []chat.Part{{Text: system}}, Cache: req.CacheKey != ""}, false)
	}
	var messages, tools []object
	for _, turn := range turns {
		turn.Cache = turn.Cache && (c.claude || turn.Parts[0].Result == nil) // Nova takes none after a result
		messages = append(messages, object{"role": turn.Role, "content": blocks(turn, len(req.Tools) > 0)})
	}
	out["messages"] = messages
	for _, tool := range req.Tools {
		spec := object{"name": tool.Name, "description": cmp.Or(tool.Summary, tool.Name), "inputSchema": object{"json": chat.Schema(tool)}}
		tools = append(tools, object{"toolSpec": spec})
		out["toolConfig"] = object{"tools": tools}
	}
	return out
}

// blocks tells of calls in words if no tools are offered, since Bedrock then refuses them.
func blocks(turn chat.Turn, offered bool) (out []object) {
	for _, part := range turn.Parts {
		switch call, result := part.Call, part.Result; {
		case part.Thought != nil && offered:
			out = append(out, object{"reasoningContent": part.Thought})
		case part.Image != nil:
			out = append(out, object{"image": object{"format": strings.TrimPrefix(part.Image.Type, "image/"), "source": object{"bytes": part.Image.Data}}})
		case call != nil && offered:
			out = append(out, object{"toolUse": object{"toolUseId": call.ID, "name": call.Name, "input": json.RawMessage(call.Args)}})
		case result != nil && offered:
			out = append(out, object{"toolResult": object{"toolUseId": result.CallID, "content": []object{{"text": result.Text}}}})
		case call != nil:
			out = append(out, object{"text": "(Called " + call.Name + " with " + call.Args + ")"})
		case result != nil:
			quoted, _ := json.Marshal(result.Text) // so that it cannot pass for the user's words
			out = append(out, object{"text": "(The tool " + result.Tool + " returned " + string(quoted) + ")"})
		case part.Text != "":
			out = append(out, object{"text": part.Text})
		}
	}
	if turn.Cache {
		out = append(out, object{"cachePoint": object{"type": "default"}})
	}
	return out
}
