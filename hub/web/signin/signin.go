// Package signin lets a browser in: a one-time link is exchanged for a session.
//
// A session has two secrets. The cookie is enough to read, as pictures must. But
// browsers send it to every port of the hub's host, so a change or a socket, which can
// start a camera, also takes the proof. The page keeps that where only its own origin can read.
package signin

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"tendril/hub/access"
	"tendril/hub/audit"
	"tendril/internal/store"
	"tendril/nodeproto"
)

const (
	// LinkLife is how long a link stays good if nobody uses it.
	LinkLife = 10 * time.Minute
	// SessionLife is how long a browser stays signed in.
	SessionLife = 30 * 24 * time.Hour
	// maxLinks is how many unused links there may be. One more ends the oldest.
	maxLinks = 64
	// maxSessions is how many browsers may be signed in. One more signs out the oldest.
	maxSessions = 256
)

// Options are what a [Gate] is made from.
type Options struct {
	Site
	// Token is the operator's. Sessions are stored under a hash that it keys, so the
	// store holds no secret and a new token ends them all.
	Token string
	Store *store.DB
	Audit *audit.Log
}

// Gate is safe for concurrent use.
type Gate struct {
	Options
	sessions store.Table[session]
	// cookie differs from hub to hub, since those on one host share the browser's cookies.
	cookie string
	// requests holds those in progress, so that signing out ends its streams.
	requests sync.Map // from *context.CancelFunc to the session's key
	// admitting is held for reading from finding a session until its request is among those.
	admitting sync.RWMutex

	mu    sync.Mutex
	links []link // oldest first
}

type session struct {
	Caller  access.Caller `json:"caller"`
	Expires time.Time     `json:"expires"`
}

type link struct {
	key string
	session
}

// New returns a gate. It reads nothing until a browser comes.
func New(opts Options) *Gate {
	g := &Gate{Options: opts, sessions: store.NewTable[session](opts.Store, "browsers")}
	g.cookie = "tendril-" + g.key("cookie")[:8]
	return g
}

func (g *Gate) key(secret string) string {
	mac := hmac.New(sha256.New, []byte(g.Token))
	mac.Write([]byte(secret))
	return hex.EncodeToString(mac.Sum(nil))
}

// Link returns a secret that signs one browser in as caller.
func (g *Gate) Link(caller access.Caller) (secret string, expires time.Time) {
	secret, expires = rand.Text(), time.Now().Add(LinkLife).UTC()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.links = append(g.links[max(len(g.links)+1-maxLinks, 0):], link{g.key(secret), session{caller, expires}})
	return secret, expires
}

func (g *Gate) redeem(secret string) (access.Caller, error) {
	key := g.key(secret)
	g.mu.Lock()
	defer g.mu.Unlock()
	i := slices.IndexFunc(g.links, func(l link) bool { return l.key == key && time.Now().Before(l.Expires) })
	if i < 0 {
		return access.Caller{}, nodeproto.Refuse(nodeproto.CodeUnauthorized, "this link has been used or has expired: `tendril dashboard` prints a new one")
	}
	caller := g.links[i].Caller
	g.links = slices.Delete(g.links, i, i+1)
	return caller, nil
}

// ProofHeader carries a session's proof.
const ProofHeader = "Tendril-Proof"

// Protocol is the subprotocol with which a WebSocket is accepted. A page cannot give
// a socket a header, so it offers this and then its proof, as if that were another.
const Protocol = "tendril"

func proofIn(r *http.Request) string {
	if proof, ok := strings.CutPrefix(r.Header.Get("Sec-WebSocket-Protocol"), Protocol+","); ok {
		return strings.TrimSpace(proof)
	}
	return r.Header.Get(ProofHeader)
}

func (g *Gate) proof(cookie string) string { return g.key("proof " + cookie) }

// SignIn spends a link's secret, sets the cookie of a new session, and returns its proof.
func (g *Gate) SignIn(w http.ResponseWriter, r *http.Request, linkSecret string) (proof string, err error) {
	if err := g.check(r); err != nil {
		return "", err
	}
	caller, err := g.redeem(linkSecret)
	if err != nil {
		return "", err
	}
	if err := g.prune(maxSessions - 1); err != nil {
		return "", err
	}
	secret := rand.Text()
	if err := g.sessions.Put(g.key(secret), session{caller, time.Now().Add(SessionLife).UTC()}); err != nil {
		return "", err
	}
	g.Audit.Record(audit.Entry{Action: "signin", By: caller.Name, Detail: "from " + r.RemoteAddr})
	g.setCookie(w, r, secret, int(SessionLife.Seconds()))
	return g.proof(secret), nil
}

// hostOnly makes browsers refuse a cookie of that name from plain HTTP or a sibling domain.
const hostOnly = "__Host-"

func (g *Gate) setCookie(w http.ResponseWriter, r *http.Request, value string, maxAge int) {
	cookie := &http.Cookie{Name: g.cookie, Value: value, Path: "/", MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteStrictMode}
	// The origin has been checked, and unlike the connection it shows a proxy's HTTPS too.
	if strings.HasPrefix(r.Header.Get("Origin"), "https://") {
		cookie.Name, cookie.Secure = hostOnly+g.cookie, true
	}
	http.SetCookie(w, cookie)
}

// ErrNoSession means that a request carries no cookie of a session that is in force.
var ErrNoSession = nodeproto.Refuse(nodeproto.CodeUnauthorized, "this browser is not signed in: open the link that `tendril dashboard` prints")

func (g *Gate) find(r *http.Request) (key string, s session, err error) {
	for _, cookie := range append(r.CookiesNamed(hostOnly+g.cookie), r.CookiesNamed(g.cookie)...) {
		// A wrong proof is refused on a read too, so a page learns of it before it must act.
		if proof := proofIn(r); (proof != "" || !isRead(r)) && !hmac.Equal([]byte(proof), []byte(g.proof(cookie.Value))) {
			continue
		}
		key = g.key(cookie.Value)
		if s, _, err = g.sessions.Get(key); err != nil {
			return "", s, err
		} else if time.Now().Before(s.Expires) {
			return key, s, g.check(r)
		}
	}
	return "", s, ErrNoSession
}

// Admit calls serve if r comes from a signed-in browser on the dashboard's own page.
// The request that serve is given is cancelled when the session ends.
func (g *Gate) Admit(r *http.Request, serve func(*http.Request, access.Caller) error) error {
	g.admitting.RLock()
	key, s, err := g.find(r)
	ctx, cancel := context.WithDeadline(r.Context(), s.Expires)
	defer cancel()
	g.requests.Store(&cancel, key)
	defer g.requests.Delete(&cancel)
	g.admitting.RUnlock()
	if err != nil {
		return err
	}
	return serve(r.WithContext(ctx), s.Caller)
}

// SignOut ends the session that r belongs to.
func (g *Gate) SignOut(w http.ResponseWriter, r *http.Request) error {
	key, s, err := g.find(r)
	if err != nil {
		return err
	}
	g.Audit.Record(audit.Entry{Action: "signout", By: s.Caller.Name})
	g.setCookie(w, r, "", -1)
	return g.end([]string{key})
}

// SignOutAll ends every session and every unused link.
func (g *Gate) SignOutAll(by access.Caller) error {
	g.mu.Lock()
	g.links = nil
	g.mu.Unlock()
	g.Audit.Record(audit.Entry{Action: "signout", By: by.Name, Detail: "every browser"})
	return g.prune(0)
}

// Sweep forgets the sessions that have expired.
func (g *Gate) Sweep() error {
	_, err := g.sessions.DeleteFunc(func(s session) bool { return time.Now().After(s.Expires) })
	return err
}

// prune ends all but the newest sessions.
func (g *Gate) prune(keep int) error {
	expiries := map[string]time.Time{}
	if err := g.sessions.Each("", func(key string, s session) { expiries[key] = s.Expires }); err != nil || len(expiries) <= keep {
		return err
	}
	oldestFirst := slices.SortedFunc(maps.Keys(expiries), func(a, b string) int { return expiries[a].Compare(expiries[b]) })
	return g.end(oldestFirst[:len(oldestFirst)-keep])
}

func (g *Gate) end(keys []string) error {
	err := g.sessions.Delete(keys...)
	g.admitting.Lock()
	defer g.admitting.Unlock()
	for cancel, key := range g.requests.Range {
		if slices.Contains(keys, key.(string)) {
			(*cancel.(*context.CancelFunc))()
		}
	}
	return err
}
