// Package gemini is a client for Google's Gemini API.
package gemini

import (
	"context"
	"encoding/json"
	"io"
	"net/url"
	"strings"

	"tendril/internal/llm"
	"tendril/internal/llm/chat"
	"tendril/internal/llm/endpoint"
)

const (
	defaultURL = "https://generativelanguage.googleapis.com/v1beta"
	// DefaultWindow is a fifth of what most models take. Past it, their price doubles.
	DefaultWindow = 200_000
	// unsigned is what Google has clients send for a call that no Gemini made.
	unsigned = `"skip_thought_signature_validator"`
)

type client struct {
	endpoint *endpoint.Endpoint
	model    string
}

func connect(p llm.Provider, model string) (client, error) {
	e, err := endpoint.New(p, defaultURL, endpoint.KeyIn("X-Goog-Api-Key", ""))
	if err == nil && strings.Trim(e.URL.Path, "/") == "" {
		e.URL.Path = "/v1beta" // Google's clients take a URL without the version
	}
	return client{e, strings.TrimPrefix(model, "models/")}, err
}

func (c client) path(method string) string { return "models/" + url.PathEscape(c.model) + ":" + method }

// Open is an [llm.Opener].
func Open(p llm.Provider, model string) (llm.Model, error) {
	c, err := connect(p, model)
	if err != nil {
		return nil, err
	}
	query := c.endpoint.URL.Query()
	query.Set("alt", "sse")
	c.endpoint.URL.RawQuery = query.Encode()
	return chat.NewModel(p, model, DefaultWindow, c.endpoint, c.exchange), nil
}

func (c client) exchange(ctx context.Context, req llm.Request, draft *chat.Draft) error {
	return c.endpoint.Ask(ctx, c.path("streamGenerateContent"), c.encode(req), func(answer io.Reader) error {
		return read(answer, c.model, draft)
	})
}

type object = map[string]any

func (c client) encode(req llm.Request) object {
	config := object{}
	if req.Think != "" {
		config["thinkingConfig"] = Thinking(c.model, req.Think)
	}
	if req.MaxTokens > 0 {
		config["maxOutputTokens"] = req.MaxTokens
	}
	if len(req.Schema) > 0 {
		config["responseMimeType"], config["responseJsonSchema"] = "application/json", req.Schema
	}
	system, turns := chat.Turns(req)
	var all, functions []object
	for _, turn := range turns {
		all = append(all, contents(turn)...)
	}
	out := object{"contents": all, "generationConfig": config}
	if system != "" {
		out["systemInstruction"] = object{"parts": []object{{"text": system}}}
	}
	for _, tool := range req.Tools {
		// Unlike "parameters", this takes the whole of JSON Schema.
		functions = append(functions, object{"name": tool.Name, "description": tool.Summary, "parametersJsonSchema": chat.Schema(tool)})
		out["tools"] = []object{{"functionDeclarations": functions}}
	}
	return out
}

var budgets = map[string]int{"off": 0, "minimal": 512, "low": 2048, "medium": 8192, "high": 16_384, "xhigh": 24_576}

// Thinking is the thinkingConfig for an effort: a budget for Gemini 2 and a level since, where it cannot be turned off.
func Thinking(model, effort string) map[string]any {
	if strings.HasPrefix(model, "gemini-2") {
		return object{"thinkingBudget": budgets[effort]}
	}
	return object{"thinkingLevel": strings.ToUpper(strings.Replace(effort, "off", "minimal", 1))}
}

// Picture returns the part that carries an image.
func Picture(image llm.Image) map[string]any {
	return object{"inlineData": object{"mimeType": image.Type, "data": image.Data}}
}

// contents keeps results in a content of their own, as they must match the calls one for one.
func contents(turn chat.Turn) (out []object) {
	var results, parts []object
	var signature json.RawMessage // for the next part
	called := false
	for _, p := range turn.Parts {
		var part object
		switch {
		case p.Thought != nil:
			signature = p.Thought
			continue
		case p.Result != nil:
			results = append(results, object{"functionResponse": object{"id": p.Result.CallID, "name": p.Result.Tool, "response": object{"output": p.Result.Text}}})
			continue
		case p.Image != nil:
			part = Picture(*p.Image)
		case p.Call != nil:
			part = object{"functionCall": object{"id": p.Call.ID, "name": p.Call.Name, "args": json.RawMessage(p.Call.Args)}}
			if !called && signature == nil {
				signature = json.RawMessage(unsigned) // the first call of each step must have one
			}
			called = true
		default:
			part = object{"text": p.Text}
		}
		if signature != nil {
			part["thoughtSignature"], signature = signature, nil
		}
		parts = append(parts, part)
	}
	for _, group := range [][]object{results, parts} {
		if len(group) > 0 {
			out = append(out, object{"role": strings.Replace(string(turn.Role), "assistant", "model", 1), "parts": group})
		}
	}
	return out
}
