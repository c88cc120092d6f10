package contender

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"tendril/internal/llm"
	"tendril/internal/llm/openai/wire"
)

// secret is the token of the peers, which listen only inside the benchmark's own network.
const secret = "only-for-the-benchmark"

// Model is the OpenAI-compatible server that a gateway is to use.
type Model struct {
	URL string
	// Window is in tokens.
	Window int
}

// Gateway is a program that runs an agent's turns.
type Gateway struct {
	*Program
	// Open returns a session's way in, with whatever connection it needs.
	Open func(session string) Say
	// Recall waits for the reply to a message from before a restart. It never sends
	// the message again.
	Recall func(ctx context.Context, session, text string) (reply string, err error)
	// NewNode, if the gateway has nodes, returns one that has joined and is not running.
	NewNode func() *Node
}

// Say runs one turn.
type Say func(text string) (reply string, err error)

// Node is a device's program. It is ready once its gateway has it as online.
type Node struct {
	*Program
	// Which has the gateway run system.which on the node.
	Which func(program string) (path string, err error)
}

// found is the result of system.which.
type found struct {
	Bins map[string]string `json:"bins"`
}

// completions is a session at an OpenAI-compatible endpoint.
func completions(ctx context.Context, url, token, model, session string) Say {
	return func(text string) (string, error) {
		body, _ := json.Marshal(map[string]any{
			"model": model, "user": session, "messages": []wire.Message{{Role: llm.User, Content: wire.Content{Text: text}}},
		})
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/v1/chat/completions", bytes.NewReader(body))
		if err != nil {
			return "", err
		}
		request.Header.Set("Authorization", "Bearer "+token)
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Idempotency-Key", messageID(session, text))
		request.GetBody = nil // or net/http would take that key as leave to send it again
		response, err := web.Do(request)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		if body, err = io.ReadAll(response.Body); err != nil {
			return "", err
		}
		var answer wire.Response
		if json.Unmarshal(body, &answer) != nil || len(answer.Choices) == 0 || answer.Choices[0].Message == nil {
			return "", fmt.Errorf("%s: %.500s", response.Status, body)
		}
		return answer.Choices[0].Message.Content.Text, nil
	}
}

func messageID(session, text string) string { return session + "-" + text }
