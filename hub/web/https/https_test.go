package https

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"tendril/internal/config"
	"tendril/internal/keys"
)

var quiet = slog.New(slog.DiscardHandler)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestRead(t *testing.T) {
	read := func(text string) (Settings, error) {
		return Read(must(config.Parse("tendril.yaml", []byte(text), config.Env{})), "home")
	}
	if s := must(read(`{publicUrl: "https://Hub.Example.com:443/", names: [Hub.LAN]}`)); s.PublicURL != "https://hub.example.com" || s.Names[0] != "hub.lan" {
		t.Errorf("not spelt as browsers do: %+v", s)
	}
	for text, want := range map[string]string{
		`https: "7443"`:                         "HOST:PORT",
		`{https: ":1", cert: a}`:                "go together",
		`{cert: a, key: b}`:                     "needs an address",
		`names: ["hub.lan:7443"]`:               "no scheme or port",
		`publicUrl: http://hub.example.com`:     "https://hub.example.com",
		`publicUrl: https://example.com/hub`:    "not a path",
		`publicUrl: https://me@hub.example.com`: "https://hub.example.com",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestAuthorityVouchesOnlyForItsOwn(t *testing.T) {
	a := &authority{dir: t.TempDir(), names: []string{"hub.example.com", "203.0.113.7"}, log: quiet}
	root := must(a.certificate())
	for host, trusted := range map[string]bool{
		"hub.example.com": true, "203.0.113.7": true, "192.168.1.9": true, "fd00::9": true, "localhost": true,
		"example.com": false, "bank.example.net": false, "203.0.113.8": false, "2001:db8::1": false,
	} {
		// Signed directly, as whoever stole the key would.
		template := &x509.Certificate{NotAfter: root.NotAfter, DNSNames: []string{host}}
		if ip := net.ParseIP(host); ip != nil {
			template.DNSNames, template.IPAddresses = nil, []net.IP{ip}
		}
		leaf := must(a.sign(template, root, &keys.New().PublicKey))
		if err := verify(&tls.Certificate{Certificate: [][]byte{leaf.Raw}, Leaf: leaf}, host, root); (err == nil) != trusted {
			t.Errorf("%s: %v, want trusted = %t", host, err, trusted)
		}
	}
}

func TestAuthorityLasts(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		a := &authority{dir: dir, log: quiet}
		root := must(a.certificate())
		for _, host := range []string{"192.168.1.9", "10.0.0.4", "10.0.0.4"} {
			if err := verify(must(a.issue([]string{host, "198.51.100.1"})), host, root); err != nil {
				t.Errorf("%s on %v: %v", host, time.Now(), err)
			}
			time.Sleep(leafLife + day)
		}
		if !must((&authority{dir: dir, log: quiet}).certificate()).Equal(root) {
			t.Error("a restart replaced the root")
		}
		renamed := &authority{dir: dir, names: []string{"hub.lan"}, log: quiet}
		if err := verify(must(renamed.issue(renamed.names)), "hub.lan", must(renamed.certificate())); err != nil {
			t.Errorf("a new name is not covered: %v", err)
		}
	})
}

func TestRenewal(t *testing.T) {
	dir, issuer := t.TempDir(), &authority{dir: t.TempDir(), log: quiet}
	cert, key := filepath.Join(dir, "cert"), filepath.Join(dir, "key")
	stamp := time.Now()
	write := func(path, kind string, der []byte) {
		stamp = stamp.Add(time.Second)
		must(0, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		must(0, os.Chtimes(path, stamp, stamp))
	}
	first, second := must(issuer.issue([]string{"10.0.0.1"})), must(issuer.issue([]string{"10.0.0.2"}))
	write(cert, "CERTIFICATE", first.Leaf.Raw)
	if _, err := openFiles(cert, key, quiet); err == nil || !strings.Contains(err.Error(), key) {
		t.Errorf("with no key: %v", err)
	}
	write(key, "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(first.PrivateKey)))
	f := must(openFiles(cert, key, quiet))
	write(cert, "CERTIFICATE", second.Leaf.Raw)
	if !f.current().Leaf.Equal(first.Leaf) {
		t.Error("half a renewal was served")
	}
	write(key, "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(second.PrivateKey)))
	if !f.current().Leaf.Equal(second.Leaf) {
		t.Error("the renewed certificate is not served")
	}
}

func TestSurveyPutsUsableAddressesFirst(t *testing.T) {
	home := t.TempDir()
	s := must(New(Settings{HTTPS: ":7443"}, home, func() []string { return []string{"198.51.100.1", "192.168.1.9"} }, quiet))
	if made := must(os.ReadDir(home)); len(made) > 0 {
		t.Errorf("the start waited for %v", made)
	}
	s.bound = netip.MustParseAddrPort("[::]:7443")
	got := must(s.Survey(t.Context()))
	if len(got) != 2 || got[0].URL != "https://192.168.1.9:7443" || got[0].Problem != "" || got[0].Authority == nil || got[1].Problem == "" {
		t.Errorf("got %+v", got)
	}
	s.bound = netip.MustParseAddrPort("127.0.0.1:7443")
	if got := must(s.Survey(t.Context())); slices.ContainsFunc(got, func(a Address) bool { return a.Problem == "" }) {
		t.Errorf("a loopback listener is offered to phones: %+v", got)
	}
}
