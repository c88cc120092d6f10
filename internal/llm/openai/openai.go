// Package openai is a client for OpenAI's chat completions and for the many
// servers that imitate them.
package openai

import (
	"context"
	"io"
	"slices"
	"strings"

	"tendril/internal/llm"
	"tendril/internal/llm/chat"
	"tendril/internal/llm/endpoint"
	"tendril/internal/llm/openai/wire"
)

const (
	// DefaultURL is for a provider that names none.
	DefaultURL = "https://api.openai.com/v1"
	// DefaultWindow stands until the config or an overflow says otherwise; the
	// protocol has no way to ask.
	DefaultWindow = 128_000
)

type client struct {
	endpoint *endpoint.Endpoint
	model    string
}

// Open is an [llm.Opener].
func Open(p llm.Provider, model string) (llm.Model, error) {
	e, err := endpoint.New(p, DefaultURL, endpoint.Bearer)
	if err != nil {
		return nil, err
	}
	return chat.NewModel(p, model, DefaultWindow, e, client{e, model}.exchange), nil
}

func (c client) exchange(ctx context.Context, req llm.Request, draft *chat.Draft) error {
	return c.endpoint.Ask(ctx, "chat/completions", c.encode(req), func(answer io.Reader) error {
		return read(answer, c.model, draft)
	})
}

// Effort returns OpenAI's word for one of [llm.Efforts].
func Effort(think string) string {
	if think == "off" {
		return "none"
	}
	return think
}

// modern reports whether the model is OpenAI's own, which may refuse max_tokens.
// Most other servers ignore its successor.
func (c client) modern() bool {
	host := c.endpoint.URL.Hostname()
	return host == "api.openai.com" || strings.HasSuffix(host, ".azure.com") ||
		slices.ContainsFunc([]string{"gpt-5", "gpt-6", "o1", "o3", "o4"}, func(family string) bool { return strings.HasPrefix(c.model, family) })
}

func (c client) encode(req llm.Request) wire.Tuned {
	out := wire.Tuned{
		Request:         wire.Request{Model: c.model, Stream: true, StreamOptions: wire.StreamOptions{IncludeUsage: true}},
		ReasoningEffort: Effort(req.Think), PromptCacheKey: chat.CacheKey(req), MaxTokens: req.MaxTokens,
	}
	if c.modern() {
		out.MaxTokens, out.MaxCompletionTokens = 0, req.MaxTokens
	}
	if len(req.Schema) > 0 {
		out.ResponseFormat = wire.Format{Type: "json_schema", JSONSchema: wire.NamedSchema{Name: "reply", Schema: req.Schema}}
	}
	for _, m := range chat.Portable(req.Messages) {
		message := wire.Message{
			Role:       m.Role,
			Content:    wire.Content{Text: m.Text, Images: m.Images},
			ToolCalls:  wire.Calls(m.Calls),
			ToolCallID: m.CallID,
		}
		if thought := chat.FirstThought(m); thought != nil {
			message.ReasoningContent = thought
		}
		out.Messages = append(out.Messages, message)
	}
	for _, tool := range req.Tools {
		definition := wire.Definition{Name: tool.Name, Description: tool.Summary, Parameters: tool.Args}
		out.Tools = append(out.Tools, wire.Tool{Type: wire.Function, Function: definition})
	}
	return out
}
