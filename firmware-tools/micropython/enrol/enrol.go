// Package enrol gives a board its secrets. MicroPython can neither make a key nor
// open a stream, for want of ALPN, so the machine that writes a board joins for it.
package enrol

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"tendril/internal/keys"
	"tendril/nodeproto"
)

// Files maps paths on a board to their content.
type Files map[string]string

// Write puts the files under dir, for their owner alone.
func (f Files) Write(dir string) error {
	for name, content := range f {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("%.80q is not a path on a board", name)
		}
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// WiFi is the network that a board joins.
type WiFi struct {
	SSID     string `json:"ssid"`
	Password string `json:"password"`
}

// Check never repeats the password.
func (w WiFi) Check() error {
	if w.SSID == "" || len(w.SSID) > 32 {
		return errors.New("wifi needs an ssid of 1 to 32 bytes")
	} else if n := len(w.Password); n != 0 && (n < 8 || n > 64) {
		return errors.New("a Wi-Fi password has 8 to 64 characters")
	}
	return nil
}

// Files holds the network and its password.
func (w WiFi) Files() Files {
	return Files{"tendril/wifi.json": stamped(map[string]any{"ssid": w.SSID, "password": w.Password})}
}

// IdentityFile says who a board is. It holds no secret.
const IdentityFile = "tendril/identity.json"

const joinWithin = 10 * time.Second

// Join makes a key, spends the invite on it, and returns the board's identity.
func Join(ctx context.Context, invitation, name string) (Files, error) {
	invite, err := nodeproto.ParseInvite(invitation)
	if err != nil {
		return nil, err
	}
	key := keys.New()
	private, keyErr := x509.MarshalECPrivateKey(key)
	certificate, certificateErr := keys.Certificate(key)
	config, configErr := keys.ClientTLS(key, invite.Pin)
	if err := errors.Join(keyErr, certificateErr, configErr); err != nil {
		return nil, err
	}
	config.NextProtos = []string{nodeproto.StreamProtocol}
	request := nodeproto.StreamRequest{Version: nodeproto.Version, Kind: nodeproto.StreamJoin, Name: name, Secret: invite.Secret[:]}
	var problems []error
	for _, address := range invite.Addresses {
		answer, err := ask(ctx, config, address, request)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", address, err))
			continue
		} else if answer.Error != nil {
			return nil, answer.Error
		}
		return Files{
			"tendril/key.der": string(private), "tendril/certificate.der": string(certificate),
			IdentityFile: stamped(map[string]any{"name": name, "pin": keys.Fingerprint(invite.Pin), "addresses": hubs(invite.Addresses)}),
			// A halt from an earlier life has an epoch that this hub might never pass.
			"tendril/halt.json": stamped(map[string]any{"halted": false, "epoch": 0}),
		}, nil
	}
	return nil, fmt.Errorf("cannot reach the hub to join: %w", errors.Join(problems...))
}

func ask(ctx context.Context, config *tls.Config, address string, request nodeproto.StreamRequest) (answer nodeproto.StreamAnswer, err error) {
	ctx, cancel := context.WithTimeout(ctx, joinWithin)
	defer cancel()
	conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address)
	if err != nil {
		return answer, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err = nodeproto.WriteFrame(conn, request); err == nil {
		err = nodeproto.ReadFrame(conn, &answer)
	}
	return answer, err
}

// hubs prefers IPv4 addresses to all else: a board can do nothing while it looks up a name.
// Loopback, with which an invite begins, would lead a board to itself.
func hubs(addresses []string) (list []map[string]any) {
	isOther := func(address string) bool {
		parsed, err := netip.ParseAddrPort(address)
		return err != nil || !parsed.Addr().Is4() || parsed.Addr().IsLoopback()
	}
	if numeric := slices.DeleteFunc(slices.Clone(addresses), isOther); len(numeric) > 0 {
		addresses = numeric
	}
	for _, address := range addresses {
		host, port, _ := net.SplitHostPort(address) // the hub checked it when it made the invite
		number, _ := strconv.Atoi(port)
		list = append(list, map[string]any{"host": host, "port": number})
	}
	return list
}

func stamped(content map[string]any) string {
	content["version"] = 1
	text, _ := json.Marshal(content) // only strings and numbers
	return string(text)
}
