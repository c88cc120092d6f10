// Package netcam captures from network cameras, over HTTP and RTSP.
//
// Cameras take passwords in every part of a URL, the path included, so errors
// name a camera by its scheme and host alone.
package netcam

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"tendril/internal/picture"
	"tendril/nodeproto"
	"tendril/sensors/video/feed"
)

// dialTimeout bounds connecting, so that a camera that is off is named as such.
const dialTimeout = 5 * time.Second

// Source captures from the camera at rawURL. A fingerprint, if given, is the
// SHA-256 of the one certificate to accept, since cameras sign their own.
func Source(rawURL, fingerprint string) (feed.Source, error) {
	a, err := parseAddress(rawURL, fingerprint)
	if err != nil {
		return nil, err
	}
	switch a.url.Scheme {
	case "http", "https":
		return httpSource(a), nil
	case "rtsp", "rtsps":
		return rtspSource(a)
	default:
		return nil, fmt.Errorf("%.20s:// is not supported; use rtsp, rtsps, http or https", a.url.Scheme)
	}
}

// address is where a camera is, and how to trust it.
type address struct {
	url *url.URL
	tls *tls.Config // nil trusts the system's authorities
}

func parseAddress(rawURL, fingerprint string) (address, error) {
	u, err := url.Parse(rawURL) // its errors quote the password
	// An @ past the host means that a password's /, ? or # was read as the end of the host.
	if err != nil || u.Hostname() == "" || strings.Contains(rawURL, "#") || strings.Contains(u.RequestURI(), "@") {
		return address{}, errors.New("the URL is not valid; in a user name, password or query, " +
			"write @ as %40, / as %2F, ? as %3F, # as %23 and % as %25")
	}
	if fingerprint == "" {
		return address{url: u}, nil
	}
	if !strings.HasSuffix(u.Scheme, "s") {
		return address{}, errors.New("fingerprint needs an https or rtsps URL")
	}
	want, err := hex.DecodeString(strings.ReplaceAll(fingerprint, ":", ""))
	if err != nil || len(want) != sha256.Size {
		return address{}, errors.New("fingerprint must be a certificate's SHA-256, as 64 hex digits")
	}
	return address{url: u, tls: &tls.Config{
		InsecureSkipVerify: true, // VerifyConnection is stricter
		VerifyConnection: func(state tls.ConnectionState) error {
			if got := sha256.Sum256(state.PeerCertificates[0].Raw); got != [sha256.Size]byte(want) {
				return fmt.Errorf("its certificate's fingerprint is %x, not the configured one", got)
			}
			return nil
		},
	}}, nil
}

func (a address) fail(format string, args ...any) error {
	return nodeproto.Fail(nodeproto.CodeUnavailable, "%s://%s: %s", a.url.Scheme, a.url.Host, fmt.Sprintf(format, args...))
}

// refused explains a status code. HTTP and RTSP agree on the ones that matter.
func (a address) refused(status int) error {
	switch {
	case status == http.StatusUnauthorized && a.url.User == nil:
		return a.fail("the camera wants a user name and password (401); put them in the URL, as in %s://USER:PASSWORD@HOST/", a.url.Scheme)
	case status == http.StatusUnauthorized:
		return a.fail("wrong password or user name (401)")
	case status == http.StatusForbidden:
		return a.fail("access is forbidden (403); check the password or token, and that this user may view the camera")
	case status == http.StatusNotFound:
		return a.fail("the camera has nothing at that path (404)")
	default:
		return a.fail("the camera answered with status %d", status)
	}
}

// explain makes an error from a library fit to show.
func (a address) explain(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err // the wrapper quotes the URL
	}
	if _, ours := errors.AsType[*nodeproto.Error](err); ours || errors.Is(err, picture.ErrTooLarge) {
		return err
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return a.fail("its certificate is not trusted (%v); if it is this camera's own, set fingerprint: %x",
			untrusted.Err, sha256.Sum256(untrusted.UnverifiedCertificates[0].Raw))
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return a.fail("%v", network)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return a.fail("the camera closed the connection before a whole picture had come")
	}
	return a.fail("%.300s", a.redact(err.Error()))
}

// redact hides the URL's secrets in text that may echo them.
func (a address) redact(text string) string {
	const shortest = 4 // below it are values such as channel=1, which would blot out any digit
	password, _ := a.url.User.Password()
	secrets := []string{a.url.User.String(), a.url.RawQuery, a.url.EscapedPath(), a.url.Path, password}
	for _, values := range a.url.Query() {
		for _, value := range values {
			secrets = append(secrets, value, url.QueryEscape(value))
		}
	}
	for _, secret := range secrets {
		if len(secret) >= shortest || secret == password && secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return text
}
