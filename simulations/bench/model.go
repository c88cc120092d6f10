package bench

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"tendril/internal/llm"
	"tendril/internal/llm/llmtest"
	"tendril/simulations/bench/contender"
	"tendril/simulations/rig"
)

// greeting is the reply to anything but a question.
const greeting = "Hello to you."

var questionPattern = regexp.MustCompile(`question-[a-z0-9]+`)

// unique returns a name that has not been used before.
func unique(kind string) string { return kind + "-" + strings.ToLower(rand.Text()[:12]) }

// replyTo is what the model says. Each question has a reply of its own, so that no
// earlier reply, or another session's, can pass for it.
func replyTo(text string) string {
	if question := questionPattern.FindString(text); question != "" {
		return strings.Replace(question, "question", "answer", 1)
	}
	return greeting
}

// model answers at once.
type model struct {
	url string
	// stalls maps a reply to a channel. The first request for that reply closes it, and is never answered.
	stalls sync.Map
	// sizes, if set, takes the size of the next request.
	sizes atomic.Pointer[chan int]
}

func startModel(t rig.T) *model {
	m := &model{}
	handler := llmtest.Handler(m.reply)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			m.weigh(r)
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	m.url = server.URL + "/v1"
	return m
}

func (m *model) withWindow(tokens int) contender.Model {
	return contender.Model{URL: m.url, Window: tokens}
}

func (m *model) weigh(r *http.Request) {
	if sizes := m.sizes.Swap(nil); sizes != nil {
		body, _ := io.ReadAll(r.Body) // the handler refuses one that was cut short
		r.Body = io.NopCloser(bytes.NewReader(body))
		*sizes <- len(body)
	}
}

func (m *model) reply(ctx context.Context, request llm.Request) (llm.Reply, error) {
	reply := greeting
	// A gateway may put notes of its own after the user's message.
	for _, message := range slices.Backward(request.Messages) {
		if reply = replyTo(message.Text); reply != greeting {
			break
		}
	}
	if reached, ok := m.stalls.LoadAndDelete(reply); ok {
		close(reached.(chan struct{}))
		<-ctx.Done()
		return llm.Reply{}, ctx.Err()
	}
	return llmtest.Say(reply), nil
}

// ask runs a turn, which must end in the model's reply.
func ask(t rig.T, say contender.Say, text string) {
	reply, err := say(text)
	rig.Check(t, err)
	if reply != replyTo(text) {
		t.Fatalf("%q was answered with %.200q", text, reply)
	}
}
