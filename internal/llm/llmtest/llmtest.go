// Package llmtest is a scripted model server, for tests and benchmarks only.
package llmtest

import (
	"context"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"tendril/internal/llm"
)

// Script plays the model. It is called concurrently, and ctx ends when the
// client goes away. An error becomes HTTP 500 with the error's message, unless it
// is a [*Failure] or [ErrCut]. [Key] gives the key that the client sent.
//
// It sees what was on the wire, where a tool's pictures are in a user message
// that follows the tool messages.
type Script func(ctx context.Context, req llm.Request) (llm.Reply, error)

// Say is a reply in words.
func Say(text string) llm.Reply { return llm.Reply{Text: text} }

// LastTurn returns the user's last words, and the tool results since. The pictures that
// follow a result are nobody's words.
func LastTurn(req llm.Request) (said string, results []string) {
	for _, m := range req.Messages {
		if m.Role == llm.ToolResult {
			results = append(results, m.Text)
		} else if m.Role == llm.User && (len(m.Images) == 0 || len(results) == 0) {
			said, results = m.Text, nil
		}
	}
	return said, results
}

// Call is a reply that calls one tool.
func Call(tool, argsJSON string) llm.Reply {
	return llm.Reply{Calls: []llm.ToolCall{{ID: llm.NewCallID(), Name: tool, Args: argsJSON}}}
}

// Server is a [Handler] on a loopback port that keeps every request.
type Server struct {
	// URL is a provider's URL. It ends in /v1.
	URL string

	mu       sync.Mutex
	requests []llm.Request
}

// Start serves script until the test ends, which also ends every script's ctx.
func Start(t testing.TB, script Script) *Server {
	s := &Server{}
	server := httptest.NewServer(Handler(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		s.mu.Lock()
		s.requests = append(s.requests, req)
		s.mu.Unlock()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(t.Context(), cancel)()
		return script(ctx, req)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL + "/v1"
	return s
}

// Requests returns what the script has been asked so far, oldest first.
func (s *Server) Requests() []llm.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}
