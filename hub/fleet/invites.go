package fleet

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"time"

	"tendril/hub/audit"
	"tendril/internal/keys"
	"tendril/nodeproto"
)

// Limits on invites.
const (
	DefaultInviteLife = time.Hour
	MaxInviteLife     = 30 * 24 * time.Hour
	// inviteMemory is how long after expiry an invite is still told apart from
	// one that never existed.
	inviteMemory = 7 * 24 * time.Hour
)

// invite is stored under the hash of its secret, so the store holds no secret.
type invite struct {
	Expires time.Time `json:"expires"`
	Hold    bool      `json:"hold,omitempty"`
	// UsedBy lets the same key try again when the hub's answer was lost.
	UsedBy keys.Fingerprint `json:"usedBy,omitzero"`
	// Spent is set once that key has been enrolled, and outlasts its revocation.
	Spent bool `json:"spent,omitempty"`
}

func inviteKey(secret []byte) string {
	sum := sha256.Sum256(secret)
	return hex.EncodeToString(sum[:])
}

// Invite makes the secret of an invite that admits one node within life. With
// hold, that node then waits for [Fleet.Approve].
func (f *Fleet) Invite(by string, life time.Duration, hold bool) (secret [16]byte, err error) {
	if life <= 0 || life > MaxInviteLife {
		return secret, nodeproto.Refuse(nodeproto.CodeBadRequest, "an invite may last %d days at most", MaxInviteLife/(24*time.Hour))
	}
	rand.Read(secret[:])
	if err := f.invites.Put(inviteKey(secret[:]), invite{Expires: time.Now().Add(life).UTC(), Hold: hold}); err != nil {
		return secret, err
	}
	f.Audit.Record(audit.Entry{Action: "invite", By: by})
	return secret, nil
}

// Sweep forgets invites that expired long ago, and specs that nobody offers.
func (f *Fleet) Sweep() error {
	_, err := f.invites.DeleteFunc(func(i invite) bool { return time.Since(i.Expires) > inviteMemory })
	return errors.Join(err, f.manifests.sweep())
}

// Join enrols key under name with an invite's secret, and reports whether it must
// wait for approval. The caller has seen proof that the node holds key. A key that
// is already enrolled needs no secret, and just learns where it stands.
func (f *Fleet) Join(key keys.Fingerprint, name string, secret []byte) (pending bool, err error) {
	if err := nodeproto.CheckName("the node's name", name); err != nil {
		return false, err
	}
	f.admin.Lock()
	defer f.admin.Unlock()
	f.mu.Lock()
	known, taken := f.byKey[key], f.nodes[name] != nil
	f.mu.Unlock()
	switch {
	case known != nil && known.Name == name:
		return known.Pending, nil
	case known != nil:
		return false, nodeproto.Refuse(nodeproto.CodeConflict, "this device has already joined as %s; to rename it, first run `tendril nodes revoke %s`", known.Name, known.Name)
	case len(secret) == 0:
		return false, errStranger
	}

	held, err := f.redeemable(key, secret)
	if err != nil {
		return false, err
	}
	if taken {
		return false, nodeproto.Refuse(nodeproto.CodeConflict, "the name %s is taken: choose another, or run `tendril nodes revoke %s`; the invite is still good", name, name)
	}
	// Three writes, ordered so that a crash between them admits no second key.
	claimed := held
	claimed.UsedBy = key
	if err := f.invites.Swap(inviteKey(secret), &held, claimed); err != nil {
		return false, err
	}
	m := member{Name: name, Key: key, Pending: held.Hold, Joined: time.Now().UTC()}
	if err := f.enrol(m, audit.Entry{Action: "join", Node: name, Detail: "key " + m.id()}); err != nil {
		return false, err
	}
	claimed.Spent = true
	return m.Pending, f.invites.Put(inviteKey(secret), claimed)
}

func (f *Fleet) redeemable(key keys.Fingerprint, secret []byte) (invite, error) {
	held, found, err := f.invites.Get(inviteKey(secret))
	const again = "get a new one with `tendril nodes invite`"
	switch {
	case err != nil:
		return held, err
	case !found:
		return held, nodeproto.Refuse(nodeproto.CodeBadInvite, "this hub does not know the invite: %s", again)
	case held.Spent || held.UsedBy != keys.Fingerprint{} && held.UsedBy != key:
		return held, nodeproto.Refuse(nodeproto.CodeBadInvite, "the invite was already used: %s", again)
	case time.Now().After(held.Expires):
		return held, nodeproto.Refuse(nodeproto.CodeBadInvite, "the invite expired at %s: %s", held.Expires.Format(time.RFC3339), again)
	}
	return held, nil
}
