// Package botapi is what the platforms for teams have in common: a bot calls a JSON API
// with a token, and hears of events over a WebSocket that it dials.
package botapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"slices"
	"strings"

	"tendril/hub/channels"
)

// maxPayload bounds an answer and an event. Discord describes a whole server in one.
const maxPayload = 16 << 20

// Client calls one platform's API.
type Client struct {
	// URL is what paths are added to. Domains are the platform's own, for files and sockets.
	URL       string
	Domains   []string
	UserAgent string
	// Token, if set, gives the credential that follows Scheme in the Authorization header.
	Token  func(context.Context) (string, error)
	Scheme string
	// Refusal sorts an answer as package channels asks, and is nil for a success.
	Refusal func(response *http.Response, body []byte) error
}

// Object is a JSON object.
type Object = map[string]any

// Fixed is a [Client.Token] that never changes.
func Fixed(token string) func(context.Context) (string, error) {
	return func(context.Context) (string, error) { return token, nil }
}

// Form is a request body with a file in it.
type Form struct {
	Fields    map[string]string
	FileField string
	File      *channels.File
}

// encode returns the form as multipart/form-data.
func (f Form) encode() (content []byte, mediaType string) {
	// Writes to a buffer do not fail.
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for name, value := range f.Fields {
		_ = form.WriteField(name, value)
	}
	file, _ := form.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {multipart.FileContentDisposition(f.FileField, f.File.Name)}, "Content-Type": {f.File.Type},
	})
	_, _ = file.Write(f.File.Data)
	_ = form.Close()
	return body.Bytes(), form.FormDataContentType()
}

// Call sends in, which is nil, a [Form] or a value for JSON, and decodes the answer
// into out unless that is nil.
func (c *Client) Call(ctx context.Context, method, path string, in, out any) error {
	content, mediaType, err := encode(in)
	if err != nil {
		return err
	}
	request, token, err := c.request(ctx, method, c.URL+path, content)
	if err != nil {
		return err
	} else if in != nil {
		request.Header.Set("Content-Type", mediaType)
	}
	response, err := channels.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxPayload))
	if err != nil {
		return err
	} else if token != "" {
		body = without(token, body)
	}
	if err := c.Refusal(response, body); err != nil || out == nil {
		return err
	} else if err := json.Unmarshal(body, out); err != nil {
		return fmt.Errorf("the server's answer is not the API's; is the url right? %w", err)
	}
	return nil
}

// without masks a token in an answer, since a refusal may quote it. JSON has several ways
// to spell one text, so it is first written again in Go's.
func without(token string, body []byte) []byte {
	var answer any
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber() // or long ids would be rounded
	if json.Valid(body) && decoder.Decode(&answer) == nil {
		body, _ = json.Marshal(answer) // it came from JSON
		quoted, _ := json.Marshal(token)
		token = string(quoted[1 : len(quoted)-1])
	}
	return bytes.ReplaceAll(body, []byte(token), []byte("TOKEN"))
}

// Get is [Client.Call] for a question.
func (c *Client) Get(ctx context.Context, path string, out any) error {
	return c.Call(ctx, http.MethodGet, path, nil, out)
}

// Opener is an attachment's Open. The address may be a sender's choice, so one that is
// not the platform's is not even visited.
func (c *Client) Opener(address string) func(context.Context) (io.ReadCloser, error) {
	return func(ctx context.Context) (io.ReadCloser, error) {
		if !c.owns(address) {
			return nil, fmt.Errorf("%w: the file is not on the platform's own servers", channels.ErrRejected)
		}
		request, _, err := c.request(ctx, http.MethodGet, address, nil)
		if err != nil {
			return nil, err
		}
		return channels.Download(request)
	}
}

// owns reports whether an address is on the API's own origin, or secure and in one of the domains.
func (c *Client) owns(address string) bool {
	u, err := url.Parse(address)
	base, baseErr := url.Parse(c.URL)
	if err != nil || baseErr != nil {
		return false
	}
	scheme := strings.Replace(u.Scheme, "ws", "http", 1)
	return scheme == base.Scheme && u.Host == base.Host || scheme == "https" && slices.ContainsFunc(c.Domains, func(domain string) bool {
		return strings.HasSuffix("."+u.Hostname(), "."+domain)
	})
}

func (c *Client) request(ctx context.Context, method, address string, body []byte) (request *http.Request, token string, err error) {
	if request, err = http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body)); err != nil {
		return nil, "", withoutAddress(err)
	}
	request.Header.Set("User-Agent", cmp.Or(c.UserAgent, "tendril"))
	if c.Token != nil {
		token, err = c.Token(ctx)
		request.Header.Set("Authorization", c.Scheme+" "+token)
	}
	return request, token, err
}

func withoutAddress(err error) error {
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		return quoting.Err
	}
	return err
}

func encode(in any) (content []byte, mediaType string, err error) {
	switch in := in.(type) {
	case nil:
		return nil, "", nil
	case Form:
		content, mediaType = in.encode()
		return content, mediaType, nil
	}
	content, err = json.Marshal(in)
	return content, "application/json; charset=utf-8", err
}

// Explain is [channels.Status] with the platform's own words, where 401 means a bad token.
func Explain(response *http.Response, words string) error {
	err := channels.Status(response)
	if response.StatusCode == http.StatusUnauthorized {
		err = channels.ErrRevoked
	}
	if err == nil || words == "" {
		return err
	}
	return fmt.Errorf("%w: %.300s", err, words)
}

// Quoted is a value as the JSON text that some APIs want inside a string.
func Quoted(object Object) string {
	text, _ := json.Marshal(object) // adapters put in nothing that JSON cannot hold
	return string(text)
}
