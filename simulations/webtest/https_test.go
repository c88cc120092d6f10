//go:build real

package webtest

import (
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"tendril/hub/api"
	"tendril/internal/keys"
	"tendril/internal/llm/llmtest"
	"tendril/internal/peers"
	"tendril/simulations/browser"
	"tendril/simulations/rig"
)

// trusting starts a browser whose user has installed a certificate, with NSS's trust flags.
func trusting(t *testing.T, der []byte, trust string, flags ...browser.Flag) *browser.Page {
	home := t.TempDir()
	file, database := filepath.Join(home, "installed.crt"), filepath.Join(home, ".pki", "nssdb")
	rig.Write(t, file, string(der))
	rig.Check(t, os.MkdirAll(database, 0o700))
	for _, args := range [][]string{{"-N", "--empty-password"}, {"-A", "-n", "hub", "-t", trust, "-i", file}} {
		rig.Run(t, exec.Command(peers.Program(t, "certutil"), append(args, "-d", "sql:"+database)...)).OK()
	}
	return browser.Start(t, append(flags, chromedp.Env("HOME="+home))...)
}

// selfSigned writes a certificate for localhost and its key.
func selfSigned(t *testing.T) (der []byte, certFile, keyFile string) {
	dir := t.TempDir()
	certFile, keyFile = filepath.Join(dir, "hub.crt"), filepath.Join(dir, "hub.key")
	key, err := keys.Ensure(keyFile)
	rig.Check(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "localhost"}, DNSNames: []string{"localhost"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	der, err = x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	rig.Check(t, err)
	rig.Write(t, certFile, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
	return der, certFile, keyFile
}

// use signs in over HTTPS and does what needs the socket, a stream and a change.
func use(t *testing.T, hub *rig.Hub, page *browser.Page, base string) {
	s := &site{Page: page, t: t, hub: hub}
	s.Open(hub.CLI("dashboard", "--https").OK().Stdout)
	s.Await(fmt.Sprintf(`isSecureContext && location.origin === %q && document.body.dataset.connection === "live"`, base))
	s.startNode("greenhouse", greenhouse)
	s.visit("chat")
	s.say(`do output.set {"device": "fan", "value": 1}`)
	s.AwaitText(".step", "output.set") // the turn is still open, so only its stream can have told of this
	s.press("Approve")
	s.AwaitText(".prose", "the result is")
	s.visit("wall")
	s.AwaitText(".tile", "live")
}

func TestRealBrowserTrustsTheHubsAuthority(t *testing.T) {
	address := rig.FreeAddress()
	hub := rig.StartHub(t, rig.Model(llmtest.Start(t, obedient).URL)+fmt.Sprintf("web: {https: %q, names: [hub.test]}", address))
	use(t, hub, trusting(t, authorityOf(t, hub).Raw, "C,,"), "https://"+strings.Replace(address, "127.0.0.1", "hub.test", 1))
}

func TestRealBrowserWithTheOwnersCertificate(t *testing.T) {
	address := rig.FreeAddress()
	der, cert, key := selfSigned(t)
	hub := rig.StartHub(t, rig.Model(llmtest.Start(t, obedient).URL)+fmt.Sprintf("web: {https: %q, cert: %q, key: %q}", address, cert, key))
	hub.CLI("dashboard", "--https").Exits(0, "a phone would refuse the certificate")
	use(t, hub, trusting(t, der, "P,,"), "https://"+strings.Replace(address, "127.0.0.1", "localhost", 1))
}

func TestRealBehindNginx(t *testing.T) {
	address, dir := rig.FreeAddress(), t.TempDir()
	public := "https://" + strings.Replace(address, "127.0.0.1", "localhost", 1)
	der, cert, key := selfSigned(t)
	hub := rig.NewHub(t, t.TempDir(), rig.Model(llmtest.Start(t, obedient).URL)+fmt.Sprintf("web: {publicUrl: %q}", public))
	hub.Env = append(hub.Env, "SSL_CERT_FILE="+cert)
	hub.Start()
	wantProblem := func(want string) {
		t.Helper()
		if got := rig.Do(hub, api.ListHTTPS, api.None{})[0].Problem; !strings.Contains(got, want) {
			t.Errorf("the problem is %q, want %q", got, want)
		}
	}
	wantProblem("cannot reach it")

	_, block, _ := strings.Cut(rig.Read("../../docs/dashboard.md"), "```nginx")
	block, _, _ = strings.Cut(block, "```")
	block = strings.NewReplacer("443", address, "/etc/ssl/hub.crt", cert, "/etc/ssl/hub.key", key, "http://127.0.0.1:7420", hub.URL).Replace(block)
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		block += kind + "_temp_path temp;\n"
	}
	rig.Write(t, filepath.Join(dir, "nginx.conf"), "user root; daemon off; master_process off; pid pid; events {}\nhttp { access_log off;"+block+"}")
	rig.NewProcess(t, nil, peers.Program(t, "nginx"), "-p", dir, "-c", "nginx.conf", "-e", "stderr").Spawn()
	rig.Await(t, "nginx to listen", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	wantProblem("only on the hub's own machine") // said only of a proxy that answered
	use(t, hub, trusting(t, der, "P,,"), public)
}
