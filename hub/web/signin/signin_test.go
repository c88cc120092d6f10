package signin

import (
	"crypto/tls"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"tendril/hub/access"
	"tendril/hub/audit"
	"tendril/internal/store"
	"tendril/nodeproto"
)

const own = "http://127.0.0.1:7420"

func newGate(t *testing.T) *Gate {
	db, err := store.Open(t.TempDir(), store.Small)
	if err != nil {
		t.Fatal(err)
	}
	log := audit.New(t.TempDir(), slog.New(slog.DiscardHandler))
	t.Cleanup(func() { _, _ = db.Close(), log.Close() })
	return New(Options{Site: Site{Names: []string{"hub.lan", "*.example.org"}, PublicURL: "https://hub.example.com"}, Token: "token", Store: db, Audit: log})
}

// request has headers given as "Name: value".
func request(method, url string, headers ...string) *http.Request {
	r := httptest.NewRequest(method, url+"/", nil)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	return r
}

func spend(g *Gate, secret string, r *http.Request) (cookie *http.Cookie, proof string, err error) {
	w := httptest.NewRecorder()
	if proof, err = g.SignIn(w, r, secret); err != nil {
		return nil, "", err
	}
	cookie, err = http.ParseSetCookie(w.Header().Get("Set-Cookie"))
	return cookie, proof, err
}

func fromPage() *http.Request { return request("POST", own, "Origin: "+own) }

func signIn(t *testing.T, g *Gate, r *http.Request) (*http.Cookie, string) {
	t.Helper()
	secret, _ := g.Link(access.Operator)
	cookie, proof, err := spend(g, secret, r)
	if err != nil {
		t.Fatal(err)
	}
	return cookie, proof
}

// verdict is the code with which r is refused, or "" if it is admitted.
func verdict(g *Gate, cookie *http.Cookie, r *http.Request) nodeproto.Code {
	r.AddCookie(cookie)
	if err := g.Admit(r, func(*http.Request, access.Caller) error { return nil }); err != nil {
		return nodeproto.AsError(err).Code
	}
	return ""
}

func TestWhoIsAdmitted(t *testing.T) {
	g := newGate(t)
	cookie, proof := signIn(t, g, fromPage())
	proven := ProofHeader + ": " + proof
	offered := "Sec-WebSocket-Protocol: " + Protocol + ", " + proof
	const denied, unknown = nodeproto.CodeDenied, nodeproto.CodeUnauthorized
	for name, c := range map[string]struct {
		r    *http.Request
		want nodeproto.Code
	}{
		"a picture":                  {request("GET", own), ""},
		"a socket":                   {request("GET", own, "Upgrade: websocket", "Origin: "+own, offered), ""},
		"a socket with no proof":     {request("GET", own, "Upgrade: websocket", "Origin: "+own), unknown},
		"a change":                   {request("POST", own, "Origin: "+own, proven), ""},
		"IPv6":                       {request("POST", "http://[::1]:7420", "Origin: http://[::1]:7420", proven), ""},
		"a configured name":          {request("POST", "https://HUB.lan", "Origin: https://hub.lan", proven), ""},
		"a wildcard's name":          {request("GET", "https://hub.example.org"), ""},
		"a proxy that keeps Host":    {request("POST", "http://hub.example.com", "Origin: https://hub.example.com", proven), ""},
		"a proxy that rewrites it":   {request("POST", own, "Origin: https://hub.example.com", proven), ""},
		"the cookie with no proof":   {request("DELETE", own, "Origin: "+own), unknown},
		"a read with a wrong proof":  {request("GET", own, ProofHeader+": none"), unknown},
		"a change with no origin":    {request("POST", own, proven), denied},
		"a sandboxed frame":          {request("POST", own, "Origin: null", proven), denied},
		"another port":               {request("POST", own, "Origin: http://127.0.0.1:3000", proven), denied},
		"another scheme":             {request("POST", "https://hub.lan", "Origin: http://hub.lan", proven), denied},
		"a socket with no origin":    {request("GET", own, "Upgrade: websocket", offered), denied},
		"another site's socket":      {request("GET", own, "Upgrade: websocket", "Origin: https://example.net", offered), denied},
		"another port's picture":     {request("GET", own, "Sec-Fetch-Site: same-site"), denied},
		"a name that was rebound":    {request("GET", "http://example.net:7420"), denied},
		"a name that only begins so": {request("GET", "http://hub.lan.example.net"), denied},
	} {
		if got := verdict(g, cookie, c.r); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestCookie(t *testing.T) {
	g := newGate(t)
	direct := request("POST", "https://hub.lan", "Origin: https://hub.lan")
	direct.TLS = &tls.ConnectionState{}
	for r, secure := range map[*http.Request]bool{fromPage(): false, direct: true, request("POST", own, "Origin: https://hub.example.com"): true} {
		c, _ := signIn(t, g, r)
		if !c.HttpOnly || c.SameSite != http.SameSiteStrictMode || c.Secure != secure || strings.HasPrefix(c.Name, hostOnly) != secure {
			t.Errorf("from %s the cookie is %s", r.Header.Get("Origin"), c)
		}
	}
}

func TestLinks(t *testing.T) {
	g := newGate(t)
	refused := func(why, secret string, r *http.Request) {
		t.Helper()
		if _, _, err := spend(g, secret, r); err == nil {
			t.Errorf("signed in with %s", why)
		}
	}
	secret, _ := g.Link(access.Operator)
	refused("no secret", "", fromPage())
	refused("another site's form", secret, request("POST", own, "Origin: https://example.net"))
	if _, _, err := spend(g, secret, fromPage()); err != nil {
		t.Fatalf("a refused request spent the link: %v", err)
	}
	refused("a used link", secret, fromPage())

	secret, _ = g.Link(access.Operator)
	g.links[0].Expires = time.Now()
	refused("an expired link", secret, fromPage())

	secret, _ = g.Link(access.Operator)
	for range maxLinks {
		g.Link(access.Operator)
	}
	refused("a link beyond the limit", secret, fromPage())
}

func TestSessionsEnd(t *testing.T) {
	g := newGate(t)
	expired, _ := signIn(t, g, fromPage())
	if err := g.sessions.Put(g.key(expired.Value), session{access.Operator, time.Now()}); err != nil {
		t.Fatal(err)
	}
	if verdict(g, expired, request("GET", own)) == "" {
		t.Error("an expired session was admitted")
	}

	oldest, _ := signIn(t, g, fromPage())
	next, _ := signIn(t, g, fromPage())
	for range maxSessions - 1 {
		signIn(t, g, fromPage())
	}
	if verdict(g, oldest, request("GET", own)) == "" || verdict(g, next, request("GET", own)) != "" {
		t.Error("at the limit, just the oldest session should end")
	}

	stream := request("GET", own)
	stream.AddCookie(next)
	err := g.Admit(stream, func(r *http.Request, by access.Caller) error {
		err := g.SignOutAll(by)
		if r.Context().Err() == nil {
			t.Error("a stream outlived its session")
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestNoStreamSlipsPastASignOut(t *testing.T) {
	g := newGate(t)
	for range 50 {
		cookie, _ := signIn(t, g, fromPage())
		signedOut := make(chan struct{})
		var streams sync.WaitGroup
		var open func()
		open = func() {
			r := request("GET", own)
			r.AddCookie(cookie)
			_ = g.Admit(r, func(r *http.Request, _ access.Caller) error {
				streams.Go(open) // until one is refused
				if <-signedOut; r.Context().Err() == nil {
					t.Error("a stream outlived its session")
				}
				return nil
			})
		}
		for range 8 {
			streams.Go(open)
		}
		if err := g.SignOutAll(access.Operator); err != nil {
			t.Error(err)
		}
		close(signedOut)
		streams.Wait()
	}
}
