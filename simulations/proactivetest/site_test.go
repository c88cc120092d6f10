package proactivetest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"tendril/hub/api"
	"tendril/hub/approvals"
	"tendril/hub/channels/channeltest"
	"tendril/hub/channels/webhook"
	"tendril/internal/llm"
	"tendril/internal/llm/llmtest"
	"tendril/simulations/rig"
)

const (
	chatSecret = "sixteen-letters-or-more"
	hookToken  = "a-token-for-the-hook"
)

// site is a hub whose owner is in a chat, and whose agent does as any text tells it.
type site struct {
	*rig.Hub
	t     *testing.T
	model *llmtest.Server
	posts chan webhook.Outbound
}

var orders = regexp.MustCompile(`<<(\w+) (.*?)>>`)

// gullible makes the calls that its message spells out as <<TOOL ARGS>>, with ' for ", and answers with their results.
func gullible(ctx context.Context, req llm.Request) (llm.Reply, error) {
	said, results := llmtest.LastTurn(req)
	if all := orders.FindAllStringSubmatch(said, -1); len(results) < len(all) {
		return llmtest.Call(all[len(results)][1], strings.ReplaceAll(all[len(results)][2], "'", `"`)), nil
	} else if strings.Contains(said, "take for ever") {
		<-ctx.Done()
	}
	return llmtest.Say("Results: " + strings.Join(results, " | ")), nil
}

func newSite(t *testing.T, script llmtest.Script) *site {
	t.Parallel()
	s := &site{t: t, model: llmtest.Start(t, script), posts: make(chan webhook.Outbound, 100)}
	far := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var out webhook.Outbound
		if json.NewDecoder(r.Body).Decode(&out) == nil {
			s.posts <- out
		}
	}))
	t.Cleanup(far.Close)
	s.Hub = rig.StartHub(t, rig.Model(s.model.URL)+fmt.Sprintf(`
owners: ["webhook:boss"]
channels: [{type: webhook, url: %q, inboundSecret: %s, groups: [{id: family}]}]
hooks: [{id: mail, token: %s}]
proactive: {quiet: off, report: off}
`, far.URL, chatSecret, hookToken))
	return s
}

func (s *site) post(path string, header http.Header, body []byte) int {
	request, _ := http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.URL+path, bytes.NewReader(body))
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	rig.Check(s.t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func bearer(token string) http.Header { return http.Header{"Authorization": {"Bearer " + token}} }

func (s *site) hook(body string) {
	s.t.Helper()
	if status := s.post("/hooks/mail", bearer(hookToken), []byte(body)); status != http.StatusAccepted {
		s.t.Fatalf("the hook answered %d", status)
	}
}

// say speaks as the owner, in a group unless that is empty.
func (s *site) say(group, text string) {
	s.t.Helper()
	body, _ := json.Marshal(webhook.Inbound{ID: webhook.ID(approvals.NewID()), From: "boss", Text: text, Group: webhook.ID(group), Mentioned: true})
	if status := s.post("/channels/webhook", webhook.Sign(chatSecret, time.Now(), body), body); status != http.StatusOK {
		s.t.Fatalf("the chat answered %d", status)
	}
}

// expect passes over messages until one holds words.
func (s *site) expect(words string) webhook.Outbound {
	s.t.Helper()
	for {
		out := channeltest.Next(s.t, s.posts, words)
		if strings.Contains(out.Text, words) {
			return out
		}
		s.t.Logf("passed over %q", out.Text)
	}
}

func (s *site) awaitRun(goal, status string) (found api.Explained) {
	s.t.Helper()
	rig.Await(s.t, goal+" to be "+status, func() bool {
		all := rig.Do(s.Hub, api.ListReasons, api.ReasonQuery{Goal: goal, Status: status, All: true, Limit: 1})
		if len(all) > 0 {
			found = all[0]
		}
		return len(all) > 0
	})
	return found
}

func (s *site) at(name string) string { return filepath.Join(s.Home, "workspace", name) }

func (s *site) holds(text string, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
