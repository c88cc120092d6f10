package netcam

import (
	"errors"
	"net/http"

	"github.com/icholy/digest"
)

// login answers basic and digest challenges with the URL's user and password.
// It serves one request at a time.
type login struct {
	address
	next http.RoundTripper

	// The last challenge is kept, so that polling costs one request a picture.
	challenged bool
	digest     *digest.Challenge // nil for basic
	uses       int
}

func (l *login) RoundTrip(req *http.Request) (*http.Response, error) {
	res, err := l.send(req)
	if err != nil || res.StatusCode != http.StatusUnauthorized || l.url.User == nil {
		return res, err
	}
	res.Body.Close()
	l.challenged, l.uses = true, 0
	if l.digest, err = digest.FindChallenge(res.Header); err != nil && !errors.Is(err, digest.ErrNoChallenge) {
		return nil, err
	}
	return l.send(req)
}

func (l *login) send(req *http.Request) (*http.Response, error) {
	if !l.challenged {
		return l.next.RoundTrip(req)
	}
	req = req.Clone(req.Context())
	user := l.url.User.Username()
	password, _ := l.url.User.Password()
	if l.digest == nil {
		req.SetBasicAuth(user, password)
		return l.next.RoundTrip(req)
	}
	l.uses++
	answer, err := digest.Digest(l.digest, digest.Options{
		Method: req.Method, URI: req.URL.RequestURI(), Count: l.uses, Username: user, Password: password,
	})
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", answer.String())
	return l.next.RoundTrip(req)
}
