package live

import (
	"net/netip"
	"strings"
	"testing"

	"tendril/internal/config"
	"tendril/nodeproto"
)

func TestBadSettingsNameTheCause(t *testing.T) {
	for yaml, want := range map[string]string{
		"servers: [{url: stun.example.com}]":                       "the url must be like",
		"servers: [{url: 'turn:me:s3cret@turn.example.com'}]":      "the url must be like",
		"servers: [{url: 'turn:turn.example.com'}]":                "needs a username and a password",
		"networks: [192.168.1.1]":                                  "is not a network",
		"relayOnli: true":                                          "relayOnly",
		"servers: [" + strings.Repeat("{url: 'stun:a'},", 9) + "]": "the limits are 8 servers",
	} {
		section, err := config.Parse("tendril.yaml", []byte(yaml), config.Env{})
		if err != nil {
			t.Fatal(err)
		}
		if _, err = loadICE(section); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s gave %v; want %q and no secret", yaml, err, want)
		}
	}
}

func TestWhatIsPassedOn(t *testing.T) {
	const near, far = "candidate:1 1 udp 1 127.0.0.1 9 typ host", "candidate:1 1 udp 1 192.0.2.1 9 typ host"
	candidate := func(text string) nodeproto.LiveFrame {
		return nodeproto.LiveSignal{Type: "candidate", Candidate: &nodeproto.LiveCandidate{Candidate: text}}.Frame()
	}
	offer := func(lines ...string) nodeproto.LiveFrame {
		return nodeproto.LiveSignal{Type: "offer", SDP: strings.Join(lines, "\r\n") + "\r\n"}.Frame()
	}
	picture, named := nodeproto.LiveFrame("jpicture"), candidate("candidate:1 1 udp 1 a.local 9 typ host")
	anywhere, relayOnly := nodeproto.LiveICE{}, nodeproto.LiveICE{RelayOnly: true}
	loopback := nodeproto.LiveICE{Networks: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}
	for _, c := range []struct {
		ice      nodeproto.LiveICE
		in, want nodeproto.LiveFrame
	}{
		{relayOnly, picture, picture},
		{relayOnly, offer("v=0"), nil},
		{relayOnly, candidate(near), nil},
		{anywhere, named, named},
		{anywhere, nodeproto.LiveFrame{}, nil},
		{anywhere, nodeproto.LiveSignal{Type: "ice"}.Frame(), nil},
		{anywhere, nodeproto.LiveSignal{Type: "end"}.Frame(), nil},
		{anywhere, nodeproto.LiveFrame(`s{"type":"ice","TYPE":"ping"}`), nodeproto.LiveSignal{Type: "ping"}.Frame()},
		{loopback, candidate(near), candidate(near)},
		{loopback, candidate(far), nil},
		{loopback, named, nil},
		{loopback, offer("v=0", "a="+far, "a="+near), offer("v=0", "a="+near)},
	} {
		if got, err := vet(c.ice, c.in); err != nil || string(got) != string(c.want) {
			t.Errorf("with %+v, %s became %q, %v; want %q", c.ice, c.in, got, err, c.want)
		}
	}
}
