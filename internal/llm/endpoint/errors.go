package endpoint

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// The ways in which a request fails without being refused.
var (
	ErrUnreachable = errors.New("the server is unreachable")
	ErrCut         = errors.New("the reply was cut off")
	ErrStalled     = errors.New("the reply stalled: the server sent nothing for minutes")
	ErrTooLong     = errors.New("the reply is too long")
	ErrMalformed   = errors.New("the reply is malformed (check the provider's api and url)")
)

const (
	maxRefusal = 64 << 10 // bytes read
	maxError   = 600      // characters shown
)

// Refusal is a server's own account of why it gave no reply.
type Refusal struct {
	// Status is zero for a failure in the middle of a stream.
	Status  int
	Message string
}

func readRefusal(resp *http.Response) *Refusal {
	data, _ := io.ReadAll(io.LimitReader(resp.Body, maxRefusal)) // the status alone still tells
	var nested struct{ Error struct{ Message string } }
	var flat struct{ Error, Message, Detail string }
	_, _ = json.Unmarshal(data, &nested), json.Unmarshal(data, &flat) // servers differ; take what fits
	message := cmp.Or(nested.Error.Message, flat.Message, flat.Error, flat.Detail, string(data))
	return &Refusal{Status: resp.StatusCode, Message: strings.Join(strings.Fields(message), " ")}
}

func (r *Refusal) Error() string {
	cause := "the request was refused"
	switch {
	case r.Status == 0:
		return "the server failed mid-reply: " + r.Message
	case r.Status == http.StatusUnauthorized:
		// Without the message, which often quotes part of the key.
		return "the key is wrong or missing (HTTP 401)"
	case r.Status == http.StatusForbidden:
		cause = "access is denied"
	case r.Status == http.StatusNotFound:
		cause = "unknown model, or wrong url"
	case r.Status == http.StatusTooManyRequests:
		cause = "rate limit or quota reached"
	case r.Status < http.StatusBadRequest:
		cause = "the url redirects; configure the address that it leads to"
	case r.Status >= http.StatusInternalServerError:
		cause = "the server failed"
	}
	return strings.TrimSuffix(fmt.Sprintf("%s (HTTP %d): %s", cause, r.Status, r.Message), ": ")
}

// Explain makes err, from a request about subject, fit to show: short, with the
// server's name and with no secret. Once ctx has ended, that is the error.
func (e *Endpoint) Explain(ctx context.Context, subject string, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	} else if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // the wrapper quotes the whole URL
	}
	text := err.Error()
	for _, secret := range e.secrets {
		text = strings.ReplaceAll(text, secret, "[secret]")
	}
	return &explained{fmt.Sprintf("%s at %s: %.*s", subject, e.URL.Host, maxError, text), err}
}

type explained struct {
	text  string
	cause error
}

func (e *explained) Error() string { return e.text }
func (e *explained) Unwrap() error { return e.cause }
