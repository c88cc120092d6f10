package channels

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// CheckURL reports an address that [Post] could never reach. It leaves the
// address out of the error, since such addresses often hold a secret.
func CheckURL(address string) error {
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("url must start with http:// or https://")
	}
	return nil
}

// A redirect would turn the POST into a GET, and lose the letter with a 200.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Post sends a request and sorts its failures as [Sender] asks.
func Post(request *http.Request) error {
	response, err := client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // the wrapper quotes the address
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, io.LimitReader(response.Body, 64<<10))
	switch code := response.StatusCode; {
	case code/100 == 2:
		return nil
	case code >= 500 || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout:
		return fmt.Errorf("the server answered %s", response.Status)
	default:
		return fmt.Errorf("%w: the server answered %s", ErrRejected, response.Status)
	}
}
