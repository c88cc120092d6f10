// Package ollama is a client for Ollama's native API. Unlike Ollama's imitation
// of OpenAI's, that one tells what a model can do and lets a request set the window.
package ollama

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/ollama/ollama/api"

	"tendril/internal/llm"
	"tendril/internal/llm/chat"
	"tendril/internal/llm/endpoint"
)

// DefaultURL is for a provider that names none.
const DefaultURL = "http://127.0.0.1:11434"

// emptyReplyTokens is the most that a model spends on saying nothing.
const emptyReplyTokens = 8

// errDiscarded would otherwise pass for a model that chose to stay silent.
var errDiscarded = errors.New("the model wrote a tool call that was malformed or named no offered tool, and Ollama discarded it")

// server is one Ollama.
type server struct {
	endpoint *endpoint.Endpoint
	api      *api.Client
}

func connect(p llm.Provider) (server, error) {
	e, err := endpoint.New(p, DefaultURL, endpoint.Bearer)
	if err != nil {
		return server{}, err
	}
	return server{e, api.NewClient(e.URL, e.Client)}, nil
}

type client struct {
	server
	model   string
	window  int // from the config, or zero
	info    atomic.Pointer[llm.Info]
	lessons chat.Lessons
	relay   *llm.Relay
}

// Open is an [llm.Opener].
func Open(p llm.Provider, model string) (llm.Model, error) {
	s, err := connect(p)
	if err != nil {
		return nil, err
	}
	c := &client{server: s, model: model, window: p.ContextWindow, relay: p.Relay}
	if p.Relay != nil {
		c.info.Store(&p.Relay.Info)
	}
	return c, nil
}

func (c *client) Describe(ctx context.Context) (llm.Info, error) {
	if c.info.Load() == nil {
		info, err := c.show(ctx, c.model, c.window)
		if err != nil {
			return llm.Info{}, c.explain(ctx, err)
		}
		c.info.Store(&info)
	}
	return c.lessons.Apply(*c.info.Load()), nil
}

func (c *client) Chat(ctx context.Context, req llm.Request, stream func(llm.Delta)) (llm.Reply, error) {
	info, err := c.Describe(ctx)
	switch {
	case err != nil:
		return llm.Reply{}, err
	case len(req.Tools) > 0 && !info.Tools:
		return llm.Reply{}, c.explain(ctx, llm.ErrNoTools)
	case chat.HasPictures(req) && !info.Vision:
		// Ollama would drop the pictures and answer as if it had seen them.
		return llm.Reply{}, c.explain(ctx, llm.ErrNoVision)
	}
	progress := watch(ctx, c.model, c.loaded, stream)
	defer progress.stop()
	draft := chat.NewDraft(progress.pass)
	err = c.lessons.Try(req, func(req llm.Request) error { return c.generate(ctx, req, info.Window, draft, progress) })
	if err != nil {
		if errors.Is(err, llm.ErrOverflow) {
			err = fmt.Errorf("%w (the window is %d tokens; contextWindow sets it)", err, info.Window)
		}
		return llm.Reply{}, c.explain(ctx, err)
	}
	return draft.Finish(req), nil
}

// generate reads the stream itself, because [api.Client.Chat] allocates 8 MB
// for each request and takes a stream that ends early for a whole one.
func (c *client) generate(ctx context.Context, req llm.Request, window int, draft *chat.Draft, progress *progress) error {
	request, err := encode(c.model, window, req)
	if err != nil {
		return err
	}
	return c.endpoint.Ask(ctx, "api/chat", request, func(answer io.Reader) error {
		return read(answer, len(req.Tools) > 0, draft, progress.thinking)
	})
}

func read(body io.Reader, hasTools bool, draft *chat.Draft, thinking func()) error {
	heard := false
	for line, err := range endpoint.Lines(body) {
		if err != nil {
			return err
		}
		var part struct {
			api.ChatResponse
			Error string `json:"error"`
		}
		if err := endpoint.Decode(line, &part); err != nil {
			return err
		}
		if part.Error != "" {
			return endpoint.ParseRefusal(line)
		}
		if part.Message.Thinking != "" {
			thinking()
		}
		heard = heard || part.Message.Content != "" || part.Message.Thinking != "" || len(part.Message.ToolCalls) > 0
		if !heard && hasTools && part.EvalCount > emptyReplyTokens {
			return errDiscarded
		}
		if err := decode(part.ChatResponse, draft); err != nil || part.Done {
			return err
		}
	}
	return endpoint.ErrCut
}

func (c *client) explain(ctx context.Context, err error) error {
	err = c.endpoint.Explain(ctx, c.model, err)
	if isMissing(err) {
		return fmt.Errorf("%w; to install it, run `ollama pull %s`", err, c.model)
	}
	return err
}

func isMissing(err error) bool {
	refusal, ok := errors.AsType[*endpoint.Refusal](err)
	return ok && refusal.Status == http.StatusNotFound
}
