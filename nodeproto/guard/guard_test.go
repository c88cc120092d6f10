package guard_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"strings"
	"testing"

	"tendril/nodeproto"
	"tendril/nodeproto/guard"
)

func TestTheTierTable(t *testing.T) {
	origins := []nodeproto.Origin{nodeproto.Person, nodeproto.Asked, nodeproto.Initiative, nodeproto.Reflex, "other"}
	const runs, refused = guard.Nothing, guard.Refused
	for tier, row := range map[nodeproto.Tier][]guard.Need{
		nodeproto.Low:    {runs, runs, runs, runs, refused},
		nodeproto.Medium: {runs, guard.Approval, guard.Approval, runs, refused},
		nodeproto.High:   {guard.Confirmation, guard.DoubleApproval, refused, refused, refused},
		nodeproto.Deny:   {refused, refused, refused, refused, refused},
		"":               {refused, refused, refused, refused, refused},
	} {
		for i, want := range row {
			if got, err := guard.Decide("x", tier, origins[i]); got != want || (err != nil) != (want == refused) {
				t.Errorf("%s for %s = %v, %v; want %v", tier, origins[i], got, err, want)
			}
		}
	}
}

func TestTheFirstMatchingRuleWins(t *testing.T) {
	rules := []nodeproto.Rule{
		{Command: "system.run", Argv: []string{"/bin/rm", "..."}, Tier: nodeproto.Deny},
		{Command: "system.run", Argv: []string{"/usr/bin/uptime"}, Tier: nodeproto.Low},
		{Command: "system.run", Argv: []string{"ping", "-c1", "*"}, Tier: nodeproto.Medium},
		{Device: "led*", Tier: nodeproto.Low},
		{Command: "output.*", Device: "*", Tier: nodeproto.Deny},
	}
	for line, want := range map[string]nodeproto.Tier{
		"/usr/bin/uptime": nodeproto.Low, "/usr/bin/uptime -p": nodeproto.High, "/tmp/uptime": nodeproto.High, "uptime": nodeproto.High,
		"ping -c1 host": nodeproto.Medium, "ping -c1": nodeproto.High, "ping -c1 host -f": nodeproto.High,
		"rm": nodeproto.Deny, "/usr/bin/rm -r x": nodeproto.Deny,
	} {
		var argv []any
		for word := range strings.FieldsSeq(line) {
			argv = append(argv, word)
		}
		if got := guard.Match(rules, nodeproto.Action{Spec: nodeproto.SystemRun, Args: nodeproto.Args{"command": argv}}).Tier; got != want {
			t.Errorf("%s is %s, want %s", line, got, want)
		}
	}
	for device, want := range map[string]nodeproto.Tier{"led2": nodeproto.Low, "fan": nodeproto.Deny} {
		if got := guard.Match(rules, nodeproto.Action{Spec: nodeproto.OutputSet, Device: device}).Tier; got != want {
			t.Errorf("%s is %s, want %s", device, got, want)
		}
	}
}

func TestARuleAlsoRestrictsWhatIsLikeItsCommand(t *testing.T) {
	clip := nodeproto.Action{Spec: &nodeproto.Spec{Name: "clip", Like: "snap", Tier: nodeproto.Medium}}
	for _, c := range []struct {
		rules []nodeproto.Rule
		want  nodeproto.Tier
	}{
		{[]nodeproto.Rule{{Command: "snap", Tier: nodeproto.Deny}}, nodeproto.Deny},
		{[]nodeproto.Rule{{Command: "snap", Tier: nodeproto.Low}}, nodeproto.Medium},
		{[]nodeproto.Rule{{Command: "snap", Tier: nodeproto.Deny}, {Tier: nodeproto.Low}}, nodeproto.Deny},
		{[]nodeproto.Rule{{Command: "clip", Tier: nodeproto.Low}, {Command: "snap", Tier: nodeproto.Deny}}, nodeproto.Low},
	} {
		if got := guard.Match(c.rules, clip).Tier; got != c.want {
			t.Errorf("%+v gives %s, want %s", c.rules, got, c.want)
		}
	}
}

func TestRulesThatCannotMeanWhatTheySayAreRefused(t *testing.T) {
	for _, rule := range []nodeproto.Rule{
		{Command: "system.run"},
		{Command: "[", Tier: nodeproto.Deny},
		{Command: "*", Unconfined: true, Tier: nodeproto.Low},
		{Command: "system.run", Argv: []string{"...", "x"}, Tier: nodeproto.Low},
	} {
		if guard.CheckRule(rule) == nil {
			t.Errorf("%+v was accepted", rule)
		}
	}
}

func TestAGrantCoversExactlyOneRunOfOneCall(t *testing.T) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	gate := guard.NewGate("pi", &key.PublicKey)
	signed := func(node string, startBy nodeproto.Clock) *nodeproto.Call {
		call := &nodeproto.Call{Nonce: gate.Nonce(), StartBy: startBy, Command: "output.set", Args: []byte(`{"value":1}`), Origin: nodeproto.Asked}
		if call.Grant, err = guard.Sign(key, node, call, nodeproto.Medium); err != nil {
			t.Fatal(err)
		}
		return call
	}
	for name, change := range map[string]func(*nodeproto.Call){
		"command":   func(c *nodeproto.Call) { c.Command = "system.run" },
		"arguments": func(c *nodeproto.Call) { c.Args = []byte(`{"value":2}`) },
		"origin":    func(c *nodeproto.Call) { c.Origin = nodeproto.Person },
		"id":        func(c *nodeproto.Call) { c.Grant.ID += "2" },
		"tier":      func(c *nodeproto.Call) { c.Grant.Tier = nodeproto.High },
		"expiry":    func(c *nodeproto.Call) { c.Grant.Expires++ },
		"node":      func(c *nodeproto.Call) { *c = *signed("other", 2000) },
		"too old":   func(c *nodeproto.Call) { c.Grant = signed("pi", 999).Grant },
		"too long":  func(c *nodeproto.Call) { *c = *signed("pi", nodeproto.Clock(1001).Add(guard.MaxGrantLife)) },
	} {
		call := signed("pi", 2000)
		change(call)
		if err := gate.Admit(call, nodeproto.Medium, 1000); !nodeproto.Is(err, nodeproto.CodeBadGrant) {
			t.Errorf("%s: %v", name, err)
		}
	}

	call := signed("pi", 2000)
	if err := gate.Admit(call, nodeproto.Medium, 1000); err != nil {
		t.Fatal(err)
	}
	next := guard.NewGate("pi", &key.PublicKey)
	moved := *call
	moved.Nonce, call.StartBy = next.Nonce(), 9000
	for name, err := range map[string]error{
		"again":                 gate.Admit(call, nodeproto.Medium, 2000),
		"again once forgotten":  gate.Admit(call, nodeproto.Medium, 2001),
		"on another connection": next.Admit(&moved, nodeproto.Medium, 1000),
	} {
		if !nodeproto.Is(err, nodeproto.CodeBadGrant) {
			t.Errorf("%s: %v", name, err)
		}
	}

	// This is the text that docs/protocol.md promises to other implementations.
	sum := sha256.Sum256([]byte("tendril-grant-1\npi\n" + gate.Nonce() + "\noutput.set\nasked\n" + call.Grant.ID + "\nmedium\n2000\n" + `{"value":1}`))
	if !ecdsa.VerifyASN1(&key.PublicKey, sum[:], call.Grant.Signature) {
		t.Error("the signature is not over the documented text")
	}
}
