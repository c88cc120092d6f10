package signin

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"tendril/nodeproto"
)

// Site says which addresses are the dashboard's own.
type Site struct {
	// Names are the hub's host names besides localhost, in lower case. One may start with "*.".
	Names []string
	// PublicURL is the origin at which a reverse proxy serves the hub, or empty.
	PublicURL string
}

// check refuses a request that another site made a browser send. SameSite does not
// suffice, because it takes every port of a host for the same site.
func (s Site) check(r *http.Request) error {
	if !s.isOwnHost(r.Host) {
		return nodeproto.Refuse(nodeproto.CodeDenied, "this hub does not know itself as %.100q: add the name to web.names, or set web.publicUrl", r.Host)
	}
	origin, fetchSite := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	// Browsers name the origin of every request but a plain read.
	if (origin != "" || !isRead(r)) && !s.isOwnOrigin(r, origin) {
		return nodeproto.Refuse(nodeproto.CodeDenied, "the request came from %.100q, which is not this dashboard; behind a proxy, set web.publicUrl", origin)
	}
	if fetchSite == "cross-site" || fetchSite == "same-site" {
		return nodeproto.Refuse(nodeproto.CodeDenied, "the request came from another site's page")
	}
	return nil
}

func isRead(r *http.Request) bool {
	return (r.Method == http.MethodGet || r.Method == http.MethodHead) && r.Header.Get("Upgrade") == ""
}

// isOwnHost is false of a stranger's name that was made to resolve to the hub. That
// cannot be done to an IP address or to localhost.
func (s Site) isOwnHost(host string) bool {
	name := strings.ToLower((&url.URL{Host: host}).Hostname())
	if _, err := netip.ParseAddr(name); err == nil {
		return true
	}
	public, _ := url.Parse(s.PublicURL)
	_, parent, _ := strings.Cut(name, ".")
	return name == "localhost" || slices.Contains(s.Names, name) || slices.Contains(s.Names, "*."+parent) ||
		name != "" && public != nil && name == public.Hostname()
}

func (s Site) isOwnOrigin(r *http.Request, origin string) bool {
	direct := "http://" + r.Host
	if r.TLS != nil {
		direct = "https://" + r.Host
	}
	return origin != "" && (strings.EqualFold(origin, direct) || origin == s.PublicURL)
}
