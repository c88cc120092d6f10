package guard_test

import (
	"testing"

	"tendril/nodeproto"
	"tendril/nodeproto/guard"
)

func TestAdoptedOutputIsHighUntilARuleNamesIt(t *testing.T) {
	manifest := nodeproto.Manifest{
		Devices:  []nodeproto.Device{{ID: "home.door", Via: "home", Kind: "lock", Writable: true, Choices: []string{"lock", "unlock"}}},
		Commands: []nodeproto.Offer{{Spec: nodeproto.OutputSet, Devices: []string{"home.door"}}},
	}
	action, err := manifest.Resolve("output.set", nodeproto.Args{"value": "Unlock"})
	if err != nil || string(action.Raw) != `{"device":"home.door","value":"unlock"}` {
		t.Fatalf("resolved to %s, %v", action.Raw, err)
	}
	for _, test := range []struct {
		rule nodeproto.Rule
		want nodeproto.Tier
	}{
		{nodeproto.Rule{Tier: nodeproto.Low}, nodeproto.High},
		{nodeproto.Rule{Command: "output.set", Tier: nodeproto.Medium}, nodeproto.High},
		{nodeproto.Rule{Kind: "light", Tier: nodeproto.Low}, nodeproto.High},
		{nodeproto.Rule{Tier: nodeproto.Deny}, nodeproto.Deny},
		{nodeproto.Rule{Kind: "lock", Tier: nodeproto.Medium}, nodeproto.Medium},
		{nodeproto.Rule{Device: "home.*", Tier: nodeproto.Low}, nodeproto.Low},
	} {
		if got := guard.Match([]nodeproto.Rule{test.rule}, action).Tier; got != test.want {
			t.Errorf("under %+v it is %s, want %s", test.rule, got, test.want)
		}
	}
}

func TestRuleForAnEntityRestrictsItsParts(t *testing.T) {
	const part = "home.hall.brightness"
	manifest := nodeproto.Manifest{
		Devices:  []nodeproto.Device{{ID: part, Via: "home", Kind: "light", Writable: true}},
		Commands: []nodeproto.Offer{{Spec: nodeproto.OutputSet, Devices: []string{part}}},
	}
	action, err := manifest.Resolve("output.set", nodeproto.Args{"value": 50})
	if err != nil {
		t.Fatal(err)
	}
	lights := nodeproto.Rule{Kind: "light", Tier: nodeproto.Low}
	for _, test := range []struct {
		rules []nodeproto.Rule
		want  nodeproto.Tier
	}{
		{[]nodeproto.Rule{{Device: "home.hall", Tier: nodeproto.Deny}}, nodeproto.Deny},
		{[]nodeproto.Rule{{Device: "home.hall", Tier: nodeproto.Medium}, lights}, nodeproto.Medium},
		{[]nodeproto.Rule{{Device: "home.hall", Tier: nodeproto.Low}}, nodeproto.High},
		{[]nodeproto.Rule{{Device: "home.hal", Tier: nodeproto.Deny}, lights}, nodeproto.Low},
		{[]nodeproto.Rule{{Device: part, Tier: nodeproto.Low}, {Device: "home.hall", Tier: nodeproto.Deny}}, nodeproto.Low},
	} {
		if got := guard.Match(test.rules, action).Tier; got != test.want {
			t.Errorf("under %+v it is %s, want %s", test.rules, got, test.want)
		}
	}
}
