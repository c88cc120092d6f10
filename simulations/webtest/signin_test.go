package webtest

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/cookiejar"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"tendril/hub/api"
	"tendril/hub/client"
	"tendril/hub/web/signin"
	"tendril/hub/web/updates"
	"tendril/simulations/rig"
)

// visitor stands for a browser on the dashboard at base.
type visitor struct {
	*http.Client
	t           *testing.T
	base, proof string
}

func newVisitor(t *testing.T, base string, roots *x509.CertPool) *visitor {
	jar, _ := cookiejar.New(nil)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
	return &visitor{Client: &http.Client{Jar: jar, Transport: transport}, t: t, base: base}
}

// want sends a request, changed by any of edits, which must be answered with status.
func (v *visitor) want(status int, pattern, body string, edits ...func(*http.Request)) (http.Header, []byte) {
	v.t.Helper()
	method, path, _ := strings.Cut(pattern, " ")
	r, err := http.NewRequestWithContext(v.t.Context(), method, v.base+path, strings.NewReader(body))
	rig.Check(v.t, err)
	r.Header.Set("Origin", v.base)
	r.Header.Set(signin.ProofHeader, v.proof)
	for _, edit := range edits {
		edit(r)
	}
	response, err := v.Do(r)
	rig.Check(v.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status {
		v.t.Fatalf("%s: %s %.300s %v; want %d", pattern, response.Status, answer, err, status)
	}
	return response.Header, answer
}

func header(name, value string) func(*http.Request) {
	return func(r *http.Request) { r.Header.Set(name, value) }
}

// signIn opens a link, and returns the cookie that it sets.
func (v *visitor) signIn(link string) *http.Cookie {
	v.t.Helper()
	secret, found := strings.CutPrefix(link, v.base+"/#signin=")
	if !found {
		v.t.Fatalf("the link %q is not for %s", link, v.base)
	}
	headers, body := v.want(200, "POST /api/v1/signin", fmt.Sprintf(`{"secret": %q}`, secret))
	var answer struct{ Proof string }
	rig.Check(v.t, json.Unmarshal(body, &answer))
	v.proof = answer.Proof
	cookie, err := http.ParseSetCookie(headers.Get("Set-Cookie"))
	rig.Check(v.t, err)
	return cookie
}

func (v *visitor) listen(origin string) (*websocket.Conn, error) {
	options := &websocket.DialOptions{HTTPClient: v.Client, HTTPHeader: http.Header{"Origin": {origin}}, Subprotocols: []string{signin.Protocol, v.proof}}
	conn, _, err := websocket.Dial(v.t.Context(), v.base+"/api/v1/updates", options) //nolint:bodyclose // Dial does
	return conn, err
}

// awaitEnd reads updates until the hub ends them.
func (v *visitor) awaitEnd(conn *websocket.Conn) error {
	for {
		if err := wsjson.Read(v.t.Context(), conn, &updates.Update{}); err != nil {
			return err
		}
	}
}

func TestSessionLastsUntilTheTokenChanges(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t, "")
	v := newVisitor(t, hub.URL, nil)
	v.want(401, api.GetStatus.Pattern, "")
	link := hub.CLI("dashboard").OK().Stdout
	cookie := v.signIn(link)
	_, err := v.listen(hub.URL)
	rig.Check(t, err)
	hub.Stop() // an open tab must not hold it up

	_, secret, _ := strings.Cut(link, "=")
	rig.Check(t, filepath.WalkDir(hub.Home, func(path string, _ fs.DirEntry, err error) error {
		if content := rig.Read(path) + hub.Log(); strings.Contains(content, cookie.Value) || strings.Contains(content, secret) || strings.Contains(content, v.proof) {
			t.Errorf("a secret is in %s or the log", path)
		}
		return err
	}))
	hub.Start()
	v.want(200, api.Halt.Pattern, "")

	hub.Stop()
	rig.Write(t, filepath.Join(hub.Home, client.TokenFile), "another-token-that-is-long-enough")
	hub.Start()
	v.want(401, api.GetStatus.Pattern, "")
}

func TestOnlyTheDashboardMayUseItsCookie(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t, "")
	v := newVisitor(t, hub.URL, nil)
	cookie := v.signIn(hub.CLI("dashboard").OK().Stdout)
	rebound := func(r *http.Request) {
		r.Host = "example.net"
		r.Header.Set("Origin", "http://example.net")
		r.AddCookie(cookie)
	}
	v.want(403, api.Halt.Pattern, "", header("Origin", "http://127.0.0.1:1"))
	v.want(403, api.Halt.Pattern, "", rebound)
	v.want(401, api.Halt.Pattern, "", header(signin.ProofHeader, ""))
	v.want(401, "GET /api/v1/nodes/porch/live/camera.live?confirm=true", "", header("Upgrade", "websocket"), header(signin.ProofHeader, ""))
	v.want(401, api.Halt.Pattern, "", header("Authorization", "Bearer wrong"))
	if _, err := v.listen("http://127.0.0.1:1"); err == nil {
		t.Error("another port's page got the updates")
	}
	if rig.Do(hub, api.GetStatus, api.None{}).FleetHalted {
		t.Fatal("a refused request took effect")
	}
	v.want(200, api.GetStatus.Pattern, "", header("Authorization", "Basic cHJveHk6cHJveHk="))
	v.want(200, api.Halt.Pattern, "", rebound, header("Authorization", "Bearer "+hub.Token()))

	greedy, err := v.listen(hub.URL)
	rig.Check(t, err)
	rig.Check(t, wsjson.Write(t.Context(), greedy, updates.Wish{Topics: make([]string, updates.MaxTopics+1)}))
	if err := v.awaitEnd(greedy); websocket.CloseStatus(err) != websocket.StatusPolicyViolation {
		t.Errorf("too many topics: %v", err)
	}

	open, err := v.listen(hub.URL)
	rig.Check(t, err)
	hub.CLI("dashboard", "--sign-out").OK()
	_ = v.awaitEnd(open)
	v.want(401, api.GetStatus.Pattern, "")
}

func TestFilesComeWithTheirPolicy(t *testing.T) {
	t.Parallel()
	v := newVisitor(t, rig.StartHub(t, "").URL, nil)
	headers, _ := v.want(200, "GET /", "")
	policy := headers.Get("Content-Security-Policy")
	if strings.Contains(policy, "unsafe") || !strings.Contains(policy, "frame-ancestors 'none'") || !strings.Contains(policy, "default-src 'none'") {
		t.Errorf("the policy is %q", policy)
	}
	headers, _ = v.want(200, "GET /static/main.js", "")
	v.want(304, "GET /static/main.js", "", header("If-None-Match", headers.Get("ETag")))
	v.want(404, "GET /static/lib", "")
	v.want(404, "GET /tendril-ca.crt", "")
}

// authorityOf downloads the hub's authority, and checks it against the fingerprint that the dashboard shows.
func authorityOf(t *testing.T, hub *rig.Hub) *x509.Certificate {
	_, der := newVisitor(t, hub.URL, nil).want(200, "GET /tendril-ca.crt", "")
	if shown := rig.Do(hub, api.ListHTTPS, api.None{})[0].Authority.SHA256; shown != fmt.Sprintf("% X", sha256.Sum256(der)) {
		t.Errorf("the fingerprint %s is not the certificate's", shown)
	}
	root, err := x509.ParseCertificate(der)
	rig.Check(t, err)
	return root
}

func TestHTTPSWithTheHubsOwnAuthority(t *testing.T) {
	t.Parallel()
	address := rig.FreeAddress()
	hub := rig.StartHub(t, fmt.Sprintf("web: {https: %q}", address))
	roots := x509.NewCertPool()
	roots.AddCert(authorityOf(t, hub))
	hub.Stop()
	hub.Start()

	v := newVisitor(t, "https://"+address, roots)
	v.want(401, api.GetStatus.Pattern, "")
	if cookie := v.signIn(hub.CLI("dashboard", "--https").Exits(0, "listens only on its own machine").Stdout); !cookie.Secure {
		t.Errorf("the cookie is %s", cookie)
	}
	v.want(200, api.Halt.Pattern, "")
}

func TestHTTPSMistakesAreNamed(t *testing.T) {
	t.Parallel()
	running := rig.StartHub(t, "")
	running.CLI("dashboard", "--https").Exits(1, "web.https")
	rig.NewHub(t, t.TempDir(), fmt.Sprintf("web: {https: %q}", running.Nodes)).CLI("hub").Exits(1, "another address with web.https")
	rig.NewHub(t, t.TempDir(), `web: {https: "127.0.0.1:0", cert: gone.pem, key: gone.key}`).CLI("hub").Exits(1, "web: cannot use the certificate", "gone.pem")
}
