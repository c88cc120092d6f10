package openclaw

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"tendril/internal/keys"
	"tendril/internal/version"
)

const (
	oldestProtocol   = 3
	newestProtocol   = 4
	firstMethod      = "connect"
	protocolMismatch = "PROTOCOL_MISMATCH"
	// maxSkew is how far a proof's time may be from the hub's. Nodes repeat the
	// challenge's time, so their own clocks do not matter.
	maxSkew = 2 * time.Minute
)

// claims are the parameters of the connect request.
type claims struct {
	MinProtocol, MaxProtocol int
	Role                     string
	Scopes, Commands         []string
	Client                   struct{ ID, Mode, Version, Platform, DeviceFamily, DisplayName string }
	// Auth matters only because the proof covers it.
	Auth   struct{ Token, DeviceToken, BootstrapToken string }
	Device struct {
		ID, PublicKey, Signature, Nonce string
		SignedAt                        int64
	}

	key keys.Fingerprint // set once the proof holds
}

// challenge returns the claims of a node that has proved its key, and in any case
// the id of its request.
func challenge(sock *socket) (id string, c *claims, err error) {
	nonce := rand.Text()
	if err := sock.event("connect.challenge", object{"nonce": nonce, "ts": time.Now().UnixMilli()}); err != nil {
		return "", nil, err
	}
	req, err := sock.read()
	if err != nil {
		return "", nil, err
	} else if req.Type != "req" || req.Method != firstMethod || req.ID == "" {
		return req.ID, nil, invalid(nil, "the first frame must be the request %s", firstMethod)
	}
	c = &claims{}
	switch err := json.Unmarshal(req.Params, c); {
	case err != nil:
		return req.ID, nil, invalid(nil, "invalid connect params: %.200v", err)
	case c.Role != "node":
		return req.ID, nil, invalid(nil, "this Tendril hub takes only the node role, not %.20q: use its own dashboard or command line", cmp.Or(c.Role, "operator"))
	case c.protocol() < max(c.MinProtocol, oldestProtocol):
		return req.ID, nil, invalid(object{"code": protocolMismatch, "expectedProtocol": newestProtocol},
			"protocol mismatch: the node speaks %d to %d and this hub %d to %d", c.MinProtocol, c.MaxProtocol, oldestProtocol, newestProtocol)
	}
	return req.ID, c, c.prove(nonce)
}

func (c *claims) protocol() int { return min(c.MaxProtocol, newestProtocol) }

func (c *claims) prove(nonce string) error {
	refuse := func(code, why string) error { return invalid(object{"code": code}, "%s", why) }
	device := c.Device
	public, signature := unpadded(device.PublicKey), unpadded(device.Signature)
	sum := sha256.Sum256(public)
	v3, v2 := c.statements()
	switch {
	case device.PublicKey == "":
		return refuse("DEVICE_IDENTITY_REQUIRED", "a node must prove a device key; a token does not admit one")
	case len(public) != ed25519.PublicKeySize:
		return refuse("DEVICE_AUTH_PUBLIC_KEY_INVALID", "the public key is not 32 bytes in base64url")
	case device.ID != hex.EncodeToString(sum[:]):
		return refuse("DEVICE_AUTH_DEVICE_ID_MISMATCH", "the device id is not the hash of the public key")
	case device.Nonce == "":
		return refuse("DEVICE_AUTH_NONCE_REQUIRED", "the proof must repeat the challenge's nonce")
	case device.Nonce != nonce:
		return refuse("DEVICE_AUTH_NONCE_MISMATCH", "the proof was made for another connection")
	case time.Since(time.UnixMilli(device.SignedAt)).Abs() > maxSkew:
		return refuse("DEVICE_AUTH_SIGNATURE_EXPIRED", "the proof's time is not the challenge's")
	case !ed25519.Verify(public, []byte(v3), signature) && !ed25519.Verify(public, []byte(v2), signature):
		return refuse("DEVICE_AUTH_SIGNATURE_INVALID", "the signature does not match the key and the claims")
	}
	c.key = sum
	return nil
}

// statements are the two texts of which a node signs one.
func (c *claims) statements() (v3, v2 string) {
	common := strings.Join([]string{
		c.Device.ID, c.Client.ID, c.Client.Mode, c.Role, strings.Join(c.Scopes, ","), strconv.FormatInt(c.Device.SignedAt, 10),
		cmp.Or(c.Auth.Token, c.Auth.DeviceToken, c.Auth.BootstrapToken), c.Device.Nonce,
	}, "|")
	return "v3|" + common + "|" + foldASCII(c.Client.Platform) + "|" + foldASCII(c.Client.DeviceFamily), "v2|" + common
}

func foldASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, strings.TrimSpace(text))
}

// unpadded returns nil for anything but base64url.
func unpadded(text string) []byte {
	data, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(text, "="))
	if err != nil {
		return nil
	}
	return data
}

// welcome is the answer to a node that is admitted.
func (c *claims) welcome() object {
	return object{
		"type": "hello-ok", "protocol": c.protocol(),
		"server": object{"version": "tendril-" + version.Number, "connId": rand.Text()},
		"features": object{
			"methods": []string{"node.event", "node.invoke.progress", "node.invoke.result", "skills.bins"},
			"events":  []string{"connect.challenge", "node.invoke.cancel", "node.invoke.request", "tick"},
		},
		"snapshot": object{"presence": []any{}, "health": object{}, "stateVersion": object{"presence": 0, "health": 0}, "uptimeMs": 0},
		"auth":     object{"role": "node", "scopes": []string{}},
		"policy":   object{"maxPayload": maxFrame, "maxBufferedBytes": 2 * maxFrame, "tickIntervalMs": promisedTick.Milliseconds()},
	}
}
