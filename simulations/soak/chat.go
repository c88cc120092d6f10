package soak

import (
	"context"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"time"

	"tendril/hub/api"
	"tendril/hub/client"
	"tendril/hub/turn"
	"tendril/internal/llm"
	"tendril/internal/llm/llmtest"
	"tendril/nodeproto"
	"tendril/simulations/rig"
	"tendril/simulations/soak/verdict"
)

// ponder is the order on which the model thinks until it is interrupted.
const ponder = "ponder"

var failure = regexp.MustCompile(`^error (\S+) \(outcome: (\w+)\)`)

// model does as each message says. A message is its own id and an order: [ponder], the
// arguments of a node_call, or any other words, which are said back.
type model struct {
	url string
	// By message: the verdict.Answer of its command, and whether it is being pondered.
	told, pondering sync.Map
}

func startModel(s *site) *model {
	m := &model{}
	server := httptest.NewServer(llmtest.Handler(m.reply))
	s.t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	m.url = server.URL + "/v1"
	return m
}

func (m *model) reply(ctx context.Context, req llm.Request) (llm.Reply, error) {
	var id, order, result string
	for _, message := range req.Messages {
		switch message.Role {
		case llm.User:
			id, order, _ = strings.Cut(message.Text, " ")
			result = ""
		case llm.ToolResult:
			result = message.Text
		}
	}
	switch failed := failure.FindStringSubmatch(result); {
	case order == ponder:
		m.pondering.Store(id, true)
		defer m.pondering.Delete(id)
		sleep(ctx, 2*reactWithin)
	case failed != nil:
		m.told.Store(id, verdict.Answer{Code: failed[1], Outcome: failed[2]})
	case result != "":
		m.told.Store(id, verdict.Answer{Outcome: verdict.OK})
	case strings.HasPrefix(order, "{"):
		return llmtest.Call("node_call", order), nil
	}
	return llmtest.Say("That was " + id), nil
}

// order has the model run a marking command on the node.
func (n *node) order(id string, takes time.Duration) string {
	text, err := nodeproto.Marshal(map[string]any{"node": n.name, "command": "system.run", "args": n.marking(id, takes)})
	rig.Check(n.t, err)
	return string(text)
}

// chat sends a message, and follows it to its end if it is accepted.
func (s *site) chat(c verdict.Chat, session, order string) verdict.Chat {
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*patience)
	defer cancel()
	hear := func(event turn.Event) error {
		if c.Accepted = c.Accepted || event.Accepted != ""; event.Done != nil {
			c.Accepted, c.Status = true, string(event.Done.Status)
			if event.Done.Error != nil {
				c.Reason = event.Done.Error.Message
			}
		}
		return nil
	}
	err := client.Follow(ctx, s.hub.Client, api.SendMessage, api.Message{ID: c.ID, Session: session, Text: c.ID + " " + order}, hear)
	// Whether a message that broke off was accepted, only the hub can say.
	for c.Status == "" && !nodeproto.Is(err, nodeproto.CodeNotFound) && sleep(ctx, 250*time.Millisecond) {
		err = client.Follow(ctx, s.hub.Client, api.WatchMessage, api.Identified{ID: c.ID}, hear)
	}
	if told, ok := s.model.told.LoadAndDelete(c.ID); ok {
		c.Told = told.(verdict.Answer)
	}
	s.note(func(r *verdict.Record) { r.Chats = append(r.Chats, c) })
	return c
}

// reset ends a conversation, which lets its transcript expire.
func (s *site) reset(session string) {
	s.await("a reset of "+session, func() bool {
		outcome, err := s.hub.Client.Say(s.t.Context(), api.Message{Session: session, Text: "/reset"}, func(turn.Event) {})
		return err == nil && outcome.Afresh
	})
}
