package netcam

import (
	"context"
	"errors"
	"mime"
	"net"
	"net/http"
	"strings"
	"time"

	"tendril/internal/picture"
	"tendril/sensors/video/feed"
)

const (
	maxRedirects   = 5
	maxHeaderBytes = 64 << 10
)

// httpSource reads a snapshot URL or an MJPEG stream, whichever the answer is.
func httpSource(a address) feed.Source {
	return func(ctx context.Context, sink feed.Sink) error {
		transport := &http.Transport{
			DialContext:            (&net.Dialer{Timeout: dialTimeout}).DialContext,
			TLSClientConfig:        a.tls,
			MaxResponseHeaderBytes: maxHeaderBytes,
		}
		defer transport.CloseIdleConnections()
		client := &http.Client{Transport: &login{address: a, next: transport}, CheckRedirect: a.checkRedirect}
		for sink.Wanted() == nil {
			if err := a.fetch(ctx, client, sink); err != nil {
				return a.explain(err)
			}
		}
		return ctx.Err()
	}
}

func (a address) fetch(ctx context.Context, client *http.Client, sink feed.Sink) error {
	anonymous := *a.url
	anonymous.User = nil // or the client would send the password in the clear, unasked
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, anonymous.String(), nil)
	if err != nil {
		return err
	}
	req.Header.Set("Cache-Control", "no-cache")
	asked := time.Now()
	res, err := client.Do(req)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return a.refused(res.StatusCode)
	}
	kind, params, _ := mime.ParseMediaType(res.Header.Get("Content-Type"))
	if strings.HasPrefix(kind, "multipart/") {
		return readMJPEG(res.Body, params["boundary"], sink)
	}
	data, err := picture.Read(res.Body)
	if err != nil {
		return err
	}
	if strings.HasPrefix(http.DetectContentType(data), "text/html") {
		return a.fail("the answer is a web page, not a picture; use the camera's snapshot or stream URL")
	}
	sink.Send(feed.Frame{Codec: feed.Still, Data: data, Asked: asked})
	return nil
}

// checkRedirect keeps the password from other hosts, and from plain HTTP if the URL said HTTPS.
func (a address) checkRedirect(req *http.Request, via []*http.Request) error {
	req.Header.Del("Referer") // it would carry the query
	switch {
	case len(via) > maxRedirects:
		return errors.New("too many redirects")
	case req.URL.Hostname() != a.url.Hostname():
		return a.fail("it redirects to another host; put the final address in the config")
	case a.url.Scheme == "https" && req.URL.Scheme != "https":
		return a.fail("it redirects from HTTPS to plain HTTP")
	default:
		return nil
	}
}
