// Package endpoint is HTTP to a model provider, the same for every protocol:
// credentials, connection reuse, limits, and errors that name their cause.
package endpoint

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"tendril/internal/llm"
)

// Endpoint is one provider's server. It is safe for concurrent use.
type Endpoint struct {
	// URL has no credentials in it; Client adds them.
	URL *url.URL
	// Client reports any status but 2xx as a [*Refusal].
	Client *http.Client

	secrets Secrets
}

// Signer adds a key to a request.
type Signer func(req *http.Request, key string) error

// KeyIn is a [Signer] that sends the key, after prefix, in a header.
func KeyIn(header, prefix string) Signer {
	return func(req *http.Request, key string) error {
		req.Header.Set(header, prefix+key)
		return nil
	}
}

// Bearer is the usual [Signer].
var Bearer = KeyIn("Authorization", "Bearer ")

// New checks the provider's URL, which defaults to fallback. It makes no request.
func New(p llm.Provider, fallback string, sign Signer) (*Endpoint, error) {
	// A URL that does not parse cannot be stripped of its password, so it is never quoted.
	u, err := url.Parse(cmp.Or(p.URL, fallback))
	if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, errors.New("url must be an http:// or https:// address, such as " + fallback)
	}
	t := &transport{base: pool, header: http.Header{}, key: p.Key(), sign: sign}
	if p.Relay != nil {
		t.base = p.Relay.Transport
	}
	var login []string
	if u.User != nil {
		password, _ := u.User.Password()
		basic := base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password))
		t.header.Set("Authorization", "Basic "+basic)
		login, u.User = []string{password, basic}, nil
	}
	for i, header := range p.Headers {
		value := strings.TrimSpace(header.Value)
		if header.Name == "" || strings.ContainsAny(header.Name, ": ") || strings.ContainsFunc(header.Name+value, unicode.IsControl) {
			return nil, fmt.Errorf("headers[%d] is not a valid HTTP header", i)
		}
		t.header.Set(header.Name, value)
	}
	// Left to net/http, this would pass for a server that is unreachable.
	if strings.ContainsFunc(t.key, unicode.IsControl) {
		return nil, errors.New("a key has a line break or a control character in it")
	}
	return &Endpoint{URL: u, Client: &http.Client{Transport: t}, secrets: SecretsOf(p, login...)}, nil
}

// Replayable is a header that is not sent, but lets net/http try again when a
// kept connection turns out to be dead.
const Replayable = "Idempotency-Key"

// Post sends body as JSON to a path under the URL.
func (e *Endpoint) Post(ctx context.Context, path string, body any) (*http.Response, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.URL.JoinPath(path).String(), bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header[Replayable] = nil
	return e.Client.Do(req)
}

// Ask is [Endpoint.Post] for a caller that needs only to read the answer.
func (e *Endpoint) Ask(ctx context.Context, path string, body any, read func(answer io.Reader) error) error {
	resp, err := e.Post(ctx, path, body)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return read(resp.Body)
}
