//go:build real

package ntfy_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"tendril/hub/channels"
	"tendril/hub/channels/channeltest"
	"tendril/hub/channels/ntfy"
	"tendril/internal/peers"
)

var token = "tk_" + strings.Repeat("a", 29)

type message struct {
	Title, Message string
	Priority       int
	Sequence       string `json:"sequence_id"`
	Attachment     *struct{ Type, URL string }
}

// start returns the URL of a server where anyone may read and only token may write.
func start(t *testing.T, flags ...string) string {
	dir := t.TempDir()
	hash, err := bcrypt.GenerateFromPassword([]byte("password"), bcrypt.DefaultCost)
	if err = errors.Join(err, os.WriteFile(filepath.Join(dir, "empty.yml"), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	return "http://" + channeltest.Serve(t, func(address string) *exec.Cmd {
		server := exec.Command(peers.Program(t, "ntfy"), append([]string{
			"serve", "--config", "empty.yml", "--listen-http", address, "--base-url", "http://" + address, "--cache-file", "cache.db",
			"--auth-file", "auth.db", "--auth-default-access", "read-only", "--auth-users", "hub:" + string(hash) + ":admin", "--auth-tokens", "hub:" + token,
		}, flags...)...)
		server.Dir = dir
		return server
	})
}

func get(t *testing.T, url string) []byte {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return body
}

// send returns what a subscriber gets.
func send(t *testing.T, url string, letter channels.Letter) (got message) {
	t.Helper()
	sender := channeltest.Open(t, ntfy.Open, fmt.Sprintf("url: %q, topic: own, token: %s", url+"/", token))
	if err := sender.Send(t.Context(), letter); err != nil {
		t.Fatal(err)
	}
	if body := get(t, url+"/"+letter.To+"/json?poll=1"); json.Unmarshal(body, &got) != nil {
		t.Fatalf("the topic does not hold one message: %s", body)
	}
	return got
}

func TestRealNtfy(t *testing.T) {
	url := start(t, "--attachment-cache-dir", "files")
	const title, text = "Drivhus: 31 °C 🔥 =?utf-8?q?x?=", "første\n第二 {{.x}}"

	plain := send(t, url, channels.Letter{ID: "1", To: "plain", Title: title, Text: text, Urgent: true})
	if plain.Title != title || plain.Message != text || plain.Priority != 5 || plain.Attachment != nil {
		t.Errorf("a plain letter came as %+v", plain)
	}
	photo := send(t, url, channels.Letter{ID: "1", To: "photo", Title: title, Text: text, Media: channeltest.Photo})
	if photo.Message != text || photo.Attachment == nil || photo.Attachment.Type != "image/jpeg" || !bytes.Equal(get(t, photo.Attachment.URL), channeltest.Picture) {
		t.Errorf("a letter with a picture came as %+v", photo)
	}
	long := send(t, url, channels.Letter{ID: "2", To: "long", Text: strings.Repeat("é", 5000)})
	if !strings.HasSuffix(long.Message, "é…") || long.Attachment != nil {
		t.Errorf("a long letter came as %.100v", long)
	}
	if plain.Sequence == "" || plain.Sequence != photo.Sequence || plain.Sequence == long.Sequence {
		t.Errorf("the letters 1, 1 and 2 have the sequence ids %q, %q and %q", plain.Sequence, photo.Sequence, long.Sequence)
	}

	stranger := channeltest.Open(t, ntfy.Open, fmt.Sprintf("url: %q, topic: s3cret, token: tk_s3cret", url))
	if err := stranger.Send(t.Context(), channels.Letter{ID: "3", Text: text}); !errors.Is(err, channels.ErrRejected) || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("a wrong token gives %v", err)
	}
}

func TestRealNtfyThatRefusesTheFileGetsTheWords(t *testing.T) {
	for _, flags := range [][]string{nil, {"--attachment-cache-dir", "files", "--attachment-file-size-limit", "1k"}} {
		got := send(t, start(t, flags...), channels.Letter{ID: "1", To: "photo", Text: "words", Media: channeltest.Photo})
		if got.Message != "words" || got.Attachment != nil {
			t.Errorf("with %q it came as %+v", flags, got)
		}
	}
}
