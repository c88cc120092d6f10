package nodeproto

import (
	"fmt"
	"slices"
	"strings"
)

// Tier is how much harm a command can do. Package guard says who may run each.
type Tier string

// The tiers, mildest first.
const (
	Low    Tier = "low"
	Medium Tier = "medium"
	High   Tier = "high"
	Deny   Tier = "deny"
)

var tiers = []Tier{Low, Medium, High, Deny}

// Covers reports whether permission for t is enough for other.
func (t Tier) Covers(other Tier) bool {
	need := slices.Index(tiers, other)
	return need >= 0 && slices.Index(tiers, t) >= need
}

// UnmarshalText accepts a tier's name in any case.
func (t *Tier) UnmarshalText(text []byte) error {
	*t = Tier(strings.ToLower(string(text)))
	if !slices.Contains(tiers, *t) {
		return fmt.Errorf("unknown tier %.40q: use low, medium, high or deny", text)
	}
	return nil
}

// Origin is who wants a command run. The entry point sets it, never the request.
type Origin string

const (
	// Person is an owner acting directly.
	Person Origin = "person"
	// Asked is an agent doing what a person asked for.
	Asked Origin = "asked"
	// Initiative is an agent or program that nobody asked.
	Initiative Origin = "initiative"
	// Reflex is a rule that an owner wrote or approved.
	Reflex Origin = "reflex"
)

// Rule sets the tier of the calls that it matches. Empty fields match anything.
type Rule struct {
	// Command and Device are names, or patterns such as "camera.*".
	Command string `json:"command,omitempty"`
	Device  string `json:"device,omitempty"`
	// Kind matches the kind of an adopted device, such as "light".
	Kind string `json:"kind,omitempty"`
	// Argv matches the whole command line of system.run, word for word. The
	// word "*" stands for any one argument, and a final "..." for all the rest.
	Argv []string `json:"argv,omitempty"`
	Tier Tier     `json:"tier"`
	// Unconfined lets system.run outside its sandbox.
	Unconfined bool `json:"unconfined,omitempty"`
}

// Grant is a signed permission for one run of one command with one set of
// arguments. The node, nonce, command, arguments and origin are signed but not
// repeated here: the verifier takes them from the call in hand.
type Grant struct {
	ID        string `json:"id"`
	Tier      Tier   `json:"tier"`
	Expires   Clock  `json:"expires"`
	Signature []byte `json:"signature"`
}
