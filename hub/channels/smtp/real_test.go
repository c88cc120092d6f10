//go:build real

package smtp_test

import (
	"bytes"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tendril/hub/channels"
	"tendril/hub/channels/channeltest"
	"tendril/hub/channels/smtp"
)

type received struct {
	Recipients    []string
	Headers       map[string]string
	Text          string
	Files         [][]byte
	Authenticated bool
}

// trust writes net/http's test certificate for 127.0.0.1, with its key, and makes it the only root.
func trust(t *testing.T, dir string) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err = errors.Join(err, os.WriteFile(filepath.Join(dir, "both.pem"), both, 0o600)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSL_CERT_FILE", filepath.Join(dir, "both.pem"))
}

func TestRealSMTP(t *testing.T) {
	dir := t.TempDir()
	trust(t, dir)
	script, _ := filepath.Abs("testdata/server.py")
	ports := map[string]string{}
	for _, mode := range []string{"none", "starttls", "implicit"} {
		_, ports[mode], _ = net.SplitHostPort(channeltest.Serve(t, func(address string) *exec.Cmd {
			server := exec.Command("/usr/bin/python3", script, address, mode) // Debian's, which has aiosmtpd
			server.Dir = dir
			return server
		}))
	}
	options := func(mode string) string {
		return fmt.Sprintf("host: 127.0.0.1, port: %s, tls: %s, username: hub, password: s3cret, from: Drivhus på tunet <hub@example.com>, to: owner@example.com", ports[mode], mode)
	}
	send := func(options string, letter channels.Letter) (got received, err error) {
		if err := channeltest.Open(t, smtp.Open, options).Send(t.Context(), letter); err != nil {
			return got, err
		}
		text, err := os.ReadFile(filepath.Join(dir, "mail.json"))
		return got, errors.Join(err, json.Unmarshal(text, &got))
	}

	letter := channels.Letter{
		ID: "1", Title: strings.Repeat("31 °C 🔥 ", 8) + "\r\nBcc: other@example.com", Text: "første\n.\n第二 " + strings.Repeat("x", 2000),
		Media: channeltest.Photo, Urgent: true, Time: time.Now(),
	}
	ids := map[string]bool{}
	for mode := range ports {
		got, err := send(options(mode), letter)
		if err != nil {
			t.Fatalf("%s: %v", mode, err)
		}
		subject := strings.Repeat("31 °C 🔥 ", 8) + "Bcc: other@example.com"
		if got.Headers["subject"] != subject || got.Headers["bcc"] != "" || got.Headers["importance"] != "high" || got.Headers["from"] != "Drivhus på tunet <hub@example.com>" {
			t.Errorf("%s: the headers are %q", mode, got.Headers)
		}
		if !got.Authenticated || len(got.Recipients) != 1 || got.Text != letter.Text || len(got.Files) != 1 || !bytes.Equal(got.Files[0], channeltest.Picture) {
			t.Errorf("%s: the mail came as %.300v", mode, got)
		}
		ids[got.Headers["message-id"]] = true
	}
	if len(ids) != 1 || ids[""] {
		t.Errorf("one letter had the Message-IDs %v", ids)
	}

	letter.To = "small@example.com"
	if got, err := send(options("starttls"), letter); err != nil || got.Text != letter.Text || len(got.Files) != 0 {
		t.Errorf("a small mailbox got %d files, %v", len(got.Files), err)
	}

	for _, c := range []struct {
		options, to, want string
		final             bool
	}{
		{options("starttls"), "busy@example.com", "451", false},
		{options("starttls"), "nobody@example.com", "550", true},
		{strings.Replace(options("starttls"), "s3cret", "s3cret2", 1), "", "535", true},
		{strings.Replace(options("none"), "tls: none", "tls: starttls", 1), "", "does not support STARTTLS", false},
		{strings.Replace(options("starttls"), "127.0.0.1", "localhost", 1), "", "certificate", false},
		{strings.Replace(options("implicit"), "127.0.0.1", "localhost", 1), "", "certificate", false},
	} {
		letter.To = c.to
		_, err := send(c.options, letter)
		if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, channels.ErrRejected) != c.final || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%v; want %s, final: %t", err, c.want, c.final)
		}
	}
}
