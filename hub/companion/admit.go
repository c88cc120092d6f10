package companion

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"math/big"
	"time"

	"github.com/coder/websocket"

	"tendril/hub/proxy"
	"tendril/internal/keys"
	"tendril/nodeproto"
)

const (
	// admitWithin is how long a connection has to be admitted, however slowly it sends.
	admitWithin = 10 * time.Second
	// signedPrefix keeps a signature from meaning anything elsewhere.
	signedPrefix = "tendril companion 1\n"
)

// closer lets the lobby end a handshake.
type closer func()

func (c closer) Close() error {
	c()
	return nil
}

// admit holds the handshake, and tells the page of any refusal.
func (s *Server) admit(ws *websocket.Conn, address string) (_ *session, err error) {
	ctx, cancel := context.WithTimeout(s.life, admitWithin)
	defer cancel()
	defer s.lobby.Enter(closer(cancel))()
	defer func() {
		if err != nil {
			sayBye(ctx, ws, err)
		}
	}()

	hello, key, err := challenge(ctx, ws)
	if err != nil {
		return nil, err
	}
	// A hello that will be refused must not use up the invite.
	manifest, err := manifestOf(hello.Platform, hello.Abilities)
	if err != nil {
		return nil, err
	}
	if err := s.enrol(key, hello); err != nil {
		return nil, err
	}
	phone := newSession(ws, s.fleet, hello)
	phone.node, err = s.host.Attach(proxy.Peer{Key: key, Address: address, Manifest: manifest, Run: phone.run})
	return phone, err
}

// challenge returns the page's hello, and the key that it has proved it holds.
func challenge(ctx context.Context, ws *websocket.Conn) (hello fromPage, key keys.Fingerprint, err error) {
	ws.SetReadLimit(maxHello)
	fresh := rand.Text()
	if err := write(ctx, ws, toPage{Type: "challenge", Challenge: fresh}.frame()); err != nil {
		return hello, key, err
	}
	answer, err := read(ctx, ws)
	if err == nil {
		hello, err = answer.message()
	}
	switch {
	case err != nil:
		return hello, key, err
	case hello.Type != "hello":
		return hello, key, nodeproto.Refuse(nodeproto.CodeBadRequest, "a connection starts with a hello")
	case hello.Version != version:
		return hello, key, nodeproto.Refuse(nodeproto.CodeVersion, "the page speaks version %d and the hub %d: reload the page", hello.Version, version)
	case !verify(hello.Key, hello.Signature, signedPrefix+fresh):
		return hello, key, nodeproto.Refuse(nodeproto.CodeBadRequest, "the signature is not that of this connection's challenge by a P-256 key")
	}
	return hello, sha256.Sum256(hello.Key), nil
}

func verify(der, signature []byte, text string) bool {
	const half = 32
	key, err := keys.ParsePublic(der)
	if err != nil || key.Curve != elliptic.P256() || len(signature) != 2*half {
		return false
	}
	digest := sha256.Sum256([]byte(text))
	return ecdsa.Verify(key, digest[:], new(big.Int).SetBytes(signature[:half]), new(big.Int).SetBytes(signature[half:]))
}

// enrol spends the hello's invite, unless the hub knows the key: a page that never
// heard the answer sends its invite again.
func (s *Server) enrol(key keys.Fingerprint, hello fromPage) error {
	if _, err := s.fleet.Identify(key); hello.Invite == "" || !nodeproto.Is(err, nodeproto.CodeUnauthorized) {
		return err
	}
	invite, err := nodeproto.ParseInvite(hello.Invite)
	if err == nil {
		_, err = s.fleet.Join(key, hello.Name, invite.Secret[:])
	}
	return err
}
