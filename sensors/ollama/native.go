package ollama

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"

	"tendril/internal/llm"
	"tendril/internal/llm/chat"
	"tendril/internal/llm/endpoint"
	"tendril/internal/llm/ollama/card"
	"tendril/nodeproto/modelproto"
)

// native is the dialect of Ollama itself.
type native struct {
	server
	options
	// described is by digest. Only one call of models runs at a time.
	described map[string]modelproto.Model
}

type listed struct {
	Name, Digest string
	Size         int64
	RemoteHost   string `json:"remote_host"`
}

func (n *native) models(ctx context.Context) (models []modelproto.Model, err error) {
	var installed, running struct{ Models []listed }
	if err := n.look(ctx, "api/tags", nil, &installed); err != nil {
		return nil, err
	}
	_ = n.look(ctx, "api/ps", nil, &running) // not knowing what is loaded only costs time
	described := map[string]modelproto.Model{}
	for _, entry := range installed.Models[:min(len(installed.Models), modelproto.MaxModels)] {
		if entry.RemoteHost != "" {
			continue // Ollama would pass its requests on to the cloud
		}
		m, known := n.described[entry.Name+entry.Digest]
		if !known {
			var c card.Card
			if err := n.look(ctx, "api/show", map[string]string{"model": entry.Name}, &c); isRefusal(err) {
				continue // one that Ollama cannot read must not hide the rest
			} else if err != nil {
				return nil, err
			}
			m = modelproto.Model{
				Name: entry.Name, Bytes: entry.Size, Window: c.Window(n.ContextWindow),
				Chat: c.Can("completion"), Tools: c.Can("tools"), Vision: c.Can("vision"), Embeds: c.Can("embedding"),
			}
		}
		m.Loaded = slices.ContainsFunc(running.Models, func(r listed) bool { return modelproto.Same(r.Name, m.Name) })
		models, described[entry.Name+entry.Digest] = append(models, m), m
	}
	n.described = described
	return models, nil
}

func (n *native) ping(ctx context.Context) error {
	return n.look(ctx, "api/version", nil, new(any))
}

// admit leaves all that decides a model's memory, and for how long, to the node.
func (n *native) admit(kind modelproto.Kind, request object, model modelproto.Model) (string, object, error) {
	path, admitted := "api/embed", request.only("input")
	if kind == modelproto.Chat {
		var given object
		_ = json.Unmarshal(request["options"], &given) // there need be none
		tuning := given.only("num_predict", "temperature")
		tuning.set("num_ctx", model.Window)
		path, admitted = "api/chat", request.only("messages", "tools", "format", "think", "stream")
		admitted.set("options", tuning)
		// Left to itself, Ollama makes room by forgetting messages, and tells no one.
		admitted.set("truncate", false)
		admitted.set("shift", false)
	}
	if n.KeepAlive > 0 {
		admitted.set("keep_alive", n.KeepAlive.String())
	}
	return path, admitted, nil
}

type message struct {
	Role      llm.Role   `json:"role"`
	Content   string     `json:"content"`
	Images    [][]byte   `json:"images,omitempty"`
	ToolName  string     `json:"tool_name,omitempty"`
	ToolCalls []function `json:"tool_calls,omitempty"`
}

// function is both a tool and a call of one.
type function struct {
	Type     string    `json:"type"`
	Function signature `json:"function"`
}

type signature struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Arguments   json.RawMessage `json:"arguments,omitempty"`
}

func (n *native) open(p llm.Provider, model string) (llm.Model, error) {
	e, err := endpoint.New(p, defaultURL, endpoint.Bearer)
	if err != nil {
		return nil, err
	}
	return chat.NewModel(p, model, card.DefaultWindow, e, func(ctx context.Context, req llm.Request, draft *chat.Draft) error {
		return e.Ask(ctx, "api/chat", encode(model, req), func(answer io.Reader) error {
			return read(answer, draft)
		})
	}), nil
}

func read(body io.Reader, draft *chat.Draft) error {
	for line, err := range endpoint.Lines(body) {
		var part struct {
			Message    message
			Error      string
			Done       bool
			DoneReason string `json:"done_reason"`
		}
		if err = cmp.Or(err, endpoint.Decode(line, &part)); err != nil {
			return err
		} else if part.Error != "" {
			return endpoint.ParseRefusal(line)
		}
		for _, call := range part.Message.ToolCalls {
			err = cmp.Or(err, draft.AddWholeCall("", call.Function.Name, string(call.Function.Arguments)))
		}
		draft.Truncated = part.DoneReason == "length"
		if err = cmp.Or(err, draft.AddText(part.Message.Content)); err != nil || part.Done {
			return err
		}
	}
	return endpoint.ErrCut
}

func encode(model string, req llm.Request) object {
	var messages []message
	for _, m := range chat.Portable(req.Messages) {
		out := message{Role: m.Role, Content: m.Text, ToolName: m.Tool}
		for _, image := range m.Images {
			out.Images = append(out.Images, image.Data)
		}
		for _, call := range m.Calls {
			out.ToolCalls = append(out.ToolCalls, function{"function", signature{Name: call.Name, Arguments: json.RawMessage(call.Args)}})
		}
		messages = append(messages, out)
	}
	var tools []function
	for _, tool := range req.Tools {
		tools = append(tools, function{"function", signature{Name: tool.Name, Description: tool.Summary, Parameters: tool.Args}})
	}
	request := object{}
	request.set("model", model)
	request.set("messages", messages)
	request.set("tools", tools)
	if req.Think == "off" {
		request.set("think", false)
	}
	if req.MaxTokens > 0 {
		request.set("options", map[string]int{"num_predict": req.MaxTokens})
	}
	if len(req.Schema) > 0 {
		request["format"] = req.Schema
	}
	return request
}
