package whatsapp

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"tendril/hub/channels"
	"tendril/hub/channels/channeltest"
)

var (
	direct = channels.Chat{Kind: channels.Direct, ID: "+" + ann}
	group  = channels.Chat{Kind: channels.Group, ID: canonical(groupID)}
)

func TestContract(t *testing.T) {
	channeltest.Contract(t, func(t *testing.T) channeltest.World {
		s := newStandIn(t)
		return channeltest.World{
			Type: "whatsapp", Connect: Connect, Options: s.options() + ", template: {name: alert, language: en}", Secret: token, Redelivers: true,
			Person: ann, Group: group, Nowhere: channels.Chat{Kind: channels.Direct, ID: "+15550100009"},
			Attach: func(host *channeltest.Host) { s.hook = host.URL },
			Say:    s.say,
			Read:   func() channeltest.Seen { return channeltest.Next(t, s.seen, "a message") },
			Press: func(_ channeltest.Seen, button channels.Button) {
				s.write(object{"type": "interactive", "interactive": object{"type": "button_reply", "button_reply": object{"id": button.Data}}})
				if notice := channeltest.Next(t, s.seen, "the notice"); notice.Text != "Noted." {
					t.Errorf("the notice is %+v", notice)
				}
			},
			Forge: func() bool {
				return s.notify("guess", s.notification(numberID, object{"text": object{"body": "forged"}})) == http.StatusUnauthorized
			},
			Throttle: func() { s.failure.Store(131056) },
			Revoke:   func() { s.revoked.Store(true) },
		}
	})
}

func start(t *testing.T, more string) (*standIn, *channeltest.Host) {
	s := newStandIn(t)
	host, err := channeltest.Connect(t, Connect, s.options()+more)
	if err != nil {
		t.Fatal(err)
	}
	s.hook = host.URL
	return s, host
}

func post(t *testing.T, host *channeltest.Host, part channels.Part) string {
	t.Helper()
	id, err := host.Platform.Post(t.Context(), part)
	if err != nil {
		t.Fatal(err)
	}
	return id
}

func hello(ago time.Duration) object {
	return object{"text": object{"body": "hi"}, "timestamp": fmt.Sprint(time.Now().Add(-ago).Unix())}
}

func TestAnAlertIsNotLostInAClosedWindow(t *testing.T) {
	alert := channels.Part{Chat: direct, Text: "*Leak*\ncellar", Plain: "Leak\ncellar"}
	s, host := start(t, "")
	s.write(hello(25 * time.Hour))
	if _, err := host.Platform.Post(t.Context(), alert); !errors.Is(err, channels.ErrRejected) || !strings.Contains(err.Error(), "24 hours") {
		t.Errorf("with no template: %v", err)
	}

	s, host = start(t, ", template: {name: alert, language: en}")
	post(t, host, alert)
	if seen := <-s.seen; seen.Text != "alert: Leak cellar" {
		t.Errorf("with a template: %q", seen.Text)
	}
	s.write(hello(23 * time.Hour))
	s.write(hello(30 * time.Hour))
	a := host.Platform.(*account)
	a.windows = &windows{path: a.windows.path} // as after a restart
	post(t, host, alert)
	if seen := <-s.seen; seen.Text != alert.Text {
		t.Errorf("in an open window: %q", seen.Text)
	}
}

func TestWhatIsHeard(t *testing.T) {
	s, host := start(t, "")
	s.write(hello(0))
	<-host.Messages
	alert := post(t, host, channels.Part{Chat: direct, Text: "Leak", Plain: "Leak"})
	s.notify(appSecret, s.notification("999", hello(0)))
	for _, c := range []struct{ fields, want string }{
		{`"type": "reaction", "reaction": {"emoji": "👍"}`, ""},
		{`"text": {"body": "why?"}, "context": {"from": "` + own + `", "id": "` + alert + `"}`, `Ann "why?" true "Leak"`},
		{`"text": {"body": "@` + own + `1"}, "group_id": "g"`, `Ann "@` + own + `1" false ""`},
		{`"text": {"body": "/approve a1"}, "context": {"forwarded": true}`, `Ann "[Forwarded] /approve a1" false ""`},
		{`"location": {"latitude": 1, "longitude": 2, "name": "Barn"}`, `Ann "[Location 1.000000, 2.000000] Barn" false ""`},
		{`"audio": {"id": "1", "mime_type": "audio/ogg; codecs=opus", "voice": true}`, `Ann "" false "" audio/ogg true`},
		{`"document": {"id": "1", "mime_type": "text/plain", "caption": "read"}`, `Ann "read" false "" text/plain false`},
	} {
		var fields object
		if err := json.Unmarshal([]byte("{"+c.fields+"}"), &fields); err != nil {
			t.Fatal(err)
		}
		if s.write(fields); c.want == "" {
			continue // it would be heard in place of the next
		}
		m := channeltest.Next(t, host.Messages, c.want)
		got := fmt.Sprintf("%s %q %v %q", m.From.Name, m.Text, m.Mentioned, m.Quote)
		for _, file := range m.Attachments {
			got += fmt.Sprint(" ", file.Type, " ", file.Voice)
		}
		if got != c.want {
			t.Errorf("{%s} is %s, want %s", c.fields, got, c.want)
		}
	}
}

func TestEachPartFindsAWay(t *testing.T) {
	s, host := start(t, "")
	s.say(channeltest.Said{Chat: direct, Text: "hi"})
	s.say(channeltest.Said{Chat: group, Text: "hi"})
	s.write(object{"from": nil, "from_user_id": hidden, "text": object{"body": "hi"}})
	yes := []channels.Button{{Label: "Approve", Data: "approve"}}
	for want, part := range map[string]channels.Part{
		"hi 0":                     {Chat: channels.ParseChat(canonical(hidden)), Text: "hi"},
		"Pump? 0":                  {Chat: channels.ParseChat(group.ID), Text: "Pump?", Buttons: yes},
		"aaaaaaaaaa 0Your answe 1": {Chat: direct, Text: strings.Repeat("a", 1025), Buttons: yes},
		"audio 0":                  {Chat: direct, File: &channels.File{Name: "a.ogg", Type: "audio/ogg"}},
		"document 0":               {Chat: direct, File: &channels.File{Name: "a.pdf", Type: "application/pdf"}},
	} {
		post(t, host, part)
		got := ""
		for len(s.seen) > 0 {
			seen := <-s.seen
			got += fmt.Sprintf("%.10s %d", seen.Text, len(seen.Buttons))
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	s.failure.Store(131016)
	if _, err := host.Platform.Post(t.Context(), channels.Part{Chat: direct, Text: "hi"}); err == nil || errors.Is(err, channels.ErrRejected) {
		t.Errorf("while the service is down: %v", err)
	}
}

func TestSubscribing(t *testing.T) {
	_, host := start(t, "")
	for verify, want := range map[string]int{"knock": http.StatusOK, "guess": http.StatusForbidden, "": http.StatusForbidden} {
		w := httptest.NewRecorder()
		host.Platform.(http.Handler).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/?hub.mode=subscribe&hub.challenge=42&hub.verify_token="+verify, nil))
		if w.Code != want || (w.Body.String() == "42") != (want == http.StatusOK) {
			t.Errorf("%q gave %d %q", verify, w.Code, w.Body)
		}
	}
}

func TestTheTokenGoesOnlyToMeta(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another server was visited") }))
	defer other.Close()
	graph := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"url": %q}`, other.URL) }))
	defer graph.Close()
	host, err := channeltest.Connect(t, Connect, "token: a, appSecret: b, verifyToken: c, phoneNumberId: 1, url: '"+graph.URL+"'")
	if err != nil {
		t.Fatal(err)
	} else if _, err := host.Platform.(*account).download(t.Context(), "file"); !errors.Is(err, channels.ErrRejected) {
		t.Errorf("got %v", err)
	}
}

func TestBadOptions(t *testing.T) {
	const secrets = "token: a, appSecret: b, verifyToken: c"
	for options, want := range map[string]string{
		"": "Cloud API", secrets + ", phoneNumberId: +15550100000": "not the phone number", secrets + ", phoneNumberId: 1, template: {name: a}": "language",
	} {
		if _, err := channeltest.Connect(t, Connect, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("{%s} gave %v", options, err)
		}
	}
}

func TestARefusalDoesNotRepeatTheToken(t *testing.T) {
	graph := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprintf(w, `{"error": {"code": 190, "message": %q}}`, "Malformed "+r.Header.Get("Authorization"))
	}))
	defer graph.Close()
	// An environment file may leave the quotes around it, which JSON then escapes.
	host, err := channeltest.Connect(t, Connect, `token: '"hunter2"', appSecret: b, verifyToken: c, phoneNumberId: 1, url: '`+graph.URL+"'")
	if err != nil {
		t.Fatal(err)
	} else if _, err := host.Platform.(*account).download(t.Context(), "file"); !strings.Contains(fmt.Sprint(err), "Malformed Bearer TOKEN") {
		t.Errorf("got %v", err)
	}
}
