package webhook_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"tendril/hub/channels"
	"tendril/hub/channels/channeltest"
	"tendril/hub/channels/webhook"
)

func TestLetterIsSignedJSON(t *testing.T) {
	var header http.Header
	var body []byte
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		header = r.Header
		body, _ = io.ReadAll(r.Body)
	}))
	defer server.Close()
	hook := channeltest.Open(t, webhook.Open, fmt.Sprintf("url: %q, secret: key", server.URL))
	if err := hook.Send(t.Context(), channels.Letter{ID: "one", Text: "a < b", Media: channeltest.Photo}); err != nil {
		t.Fatal(err)
	}
	mac := hmac.New(sha256.New, []byte("key"))
	mac.Write(body)
	if header.Get("Tendril-Signature") != fmt.Sprintf("sha256=%x", mac.Sum(nil)) || header.Get("Idempotency-Key") != "one" {
		t.Errorf("the headers are %v", header)
	}
	var got struct {
		Text  string
		Media []struct{ Data []byte }
	}
	if err := json.Unmarshal(body, &got); err != nil || got.Text != "a < b" || !bytes.Equal(got.Media[0].Data, channeltest.Picture) {
		t.Errorf("the body is %.200s (%v)", body, err)
	}
}

func TestFailuresAreSortedAndHoldNoSecret(t *testing.T) {
	for status, final := range map[int]bool{0: false, 302: true, 404: true, 408: false, 429: false, 503: false} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if status == 0 {
				panic(http.ErrAbortHandler)
			}
			http.Redirect(w, r, "/elsewhere", status)
		}))
		err := channeltest.Open(t, webhook.Open, fmt.Sprintf("url: %q", server.URL+"/s3cret")).Send(t.Context(), channels.Letter{ID: "one"})
		if err == nil || errors.Is(err, channels.ErrRejected) != final || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("status %d gives %v", status, err)
		}
		server.Close()
	}
}
