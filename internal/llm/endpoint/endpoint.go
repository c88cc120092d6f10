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
	"net/http"
	"net/url"
	"slices"
	"strings"

	"tendril/internal/llm"
)

// Endpoint is one provider's server. It is safe for concurrent use.
type Endpoint struct {
	// URL has no credentials in it; Client adds them.
	URL *url.URL
	// Client reports any status but 2xx as a [*Refusal].
	Client *http.Client

	secrets []string // longest first, since one may contain another
}

// New checks the provider's URL, which defaults to fallback. It makes no request.
func New(p llm.Provider, fallback string) (*Endpoint, error) {
	// A URL that does not parse cannot be stripped of its password, so it is never quoted.
	u, err := url.Parse(cmp.Or(p.URL, fallback))
	if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, errors.New("url must be an http:// or https:// address, such as " + fallback)
	}
	e, t := &Endpoint{URL: u}, &transport{base: pool}
	if u.User != nil {
		password, _ := u.User.Password()
		basic := base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password))
		e.secrets, t.authorization = append(e.secrets, password, basic), "Basic "+basic
		u.User = nil
	}
	for i, key := range p.Keys {
		key = strings.TrimSpace(key)
		e.secrets = append(e.secrets, key)
		if i == 0 && key != "" {
			t.authorization = "Bearer " + key
		}
	}
	e.secrets = slices.DeleteFunc(e.secrets, func(s string) bool { return s == "" })
	slices.SortFunc(e.secrets, func(a, b string) int { return len(b) - len(a) })
	e.Client = &http.Client{Transport: t}
	return e, nil
}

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
	// Not sent, but it lets net/http try again when a kept connection turns out to be dead.
	req.Header["Idempotency-Key"] = nil
	return e.Client.Do(req)
}
