package botapi

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"tendril/hub/channels"
	"tendril/hub/channels/botapi/botapitest"
)

func TestOwnsOnlyThePlatformsAddresses(t *testing.T) {
	c := Client{URL: "http://127.0.0.1:8065/api", Domains: []string{"example.com"}}
	for address, want := range map[string]bool{
		"http://127.0.0.1:8065/file": true, "ws://127.0.0.1:8065/": true, "https://files.example.com/a": true, "wss://example.com": true,
		"http://127.0.0.1:8066/file": false, "http://files.example.com/a": false, "https://notexample.com/": false,
		"https://example.com.example.org/": false, "https://example.com@example.org/": false, "": false, "%": false,
	} {
		if c.owns(address) != want {
			t.Errorf("owns(%q) is not %v", address, want)
		}
	}
}

func TestTheTokenStaysWithThePlatform(t *testing.T) {
	platform, other := botapitest.Start(t), botapitest.Start(t)
	other.HandleFunc("/", func(http.ResponseWriter, *http.Request) { t.Error("another server was visited") })
	platform.Handle("/moved", http.RedirectHandler(other.URL, http.StatusFound))
	platform.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, r.Header.Get("Authorization"), http.StatusUnauthorized)
	})
	c := Client{URL: platform.URL, Scheme: "Bearer", Token: Fixed("hunter2"), Refusal: func(r *http.Response, body []byte) error { return Explain(r, string(body)) }}
	for _, address := range []string{other.URL, platform.URL + "/moved"} {
		if _, err := c.Opener(address)(t.Context()); !errors.Is(err, channels.ErrRejected) {
			t.Errorf("fetching %s gave %v", address, err)
		}
		if _, err := c.Dial(t.Context(), address+"?ticket=hunter2", nil); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("dialling %s gave %v", address, err)
		}
	}
	if err := c.Get(t.Context(), "/echo", nil); !errors.Is(err, channels.ErrRevoked) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a refusal that quotes the token gave %v", err)
	}
}

func TestTheTokenIsMaskedHoweverJSONSpellsIt(t *testing.T) {
	for _, c := range []struct{ token, body, want string }{
		{`"hunter2"`, `"bad \"hunter2\""`, `"bad TOKEN"`},
		{"hunter/2=", `{"errors": ["hunter\/2\u003D?"]}`, `{"errors":["TOKEN?"]}`},
		{"<hunter2>", `"<hunter2>"`, `"TOKEN"`},
		{"<hunter2>", `401 <hunter2> is wrong`, `401 TOKEN is wrong`},
		{"hunter2", `{"id": 12345678901234567891}`, `{"id":12345678901234567891}`},
	} {
		if got := without(c.token, []byte(c.body)); string(got) != c.want {
			t.Errorf("%s became %s, want %s", c.body, got, c.want)
		}
	}
}

func TestASilentServerEndsTheConnection(t *testing.T) {
	s := botapitest.Start(t)
	s.Socket("/", func(ctx context.Context, conn *websocket.Conn, _ *http.Request) { <-conn.CloseRead(ctx).Done() })
	socket, err := (&Client{URL: s.URL}).Dial(t.Context(), s.URL, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	socket.KeepAlive(time.Millisecond, func() error { return nil })
	if err := socket.Each(func([]byte) error { return nil }); err == nil || !strings.Contains(err.Error(), "silent") {
		t.Errorf("it ended with %v", err)
	}
}

func TestVoiceLength(t *testing.T) {
	voice := botapitest.Voice()
	if got := VoiceLength(voice); got != 2500*time.Millisecond {
		t.Errorf("it plays for %v", got)
	}
	for _, data := range []string{"", string(voice.Data[:len(voice.Data)-10]), strings.Replace(string(voice.Data), "OpusHead", "\x01vorbis ", 1)} {
		if got := VoiceLength(&channels.File{Type: "audio/ogg", Data: []byte(data)}); got != 0 {
			t.Errorf("%q plays for %v", data, got)
		}
	}
}
