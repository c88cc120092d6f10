package openclaw

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"tendril/hub/fleet"
	"tendril/hub/proxy"
	"tendril/nodeproto"
)

// join brings a node that has proved its key online, if a person has approved it.
func (s *Server) join(sock *socket, c *claims, address string) (*session, error) {
	declared := slices.DeleteFunc(c.Commands, func(name string) bool { return nodeproto.CheckName("the command", name) != nil })
	slices.Sort(declared)
	claim := fleet.Claim{
		Name: cmp.Or(plain(c.Client.DisplayName), "openclaw"), Platform: cmp.Or(plain(c.Client.Platform), "unknown"),
		Commands: slices.Compact(declared), Address: address,
	}
	pass, err := s.fleet.Knock(c.key, claim)
	if err != nil {
		return nil, unpaired(c, err)
	}

	joined := newSession(sock, c.Device.ID, s.log.With("node", pass.Name))
	manifest := nodeproto.Manifest{
		Software: strings.TrimSpace("OpenClaw " + plain(c.Client.Version)), Platform: claim.Platform,
		Labels: []string{"openclaw"}, Devices: []nodeproto.Device{hostDevice},
	}
	for _, name := range claim.Commands {
		switch spec, reserved := describe(name); {
		case !slices.Contains(pass.Commands, name):
			joined.withheld = append(joined.withheld, name)
		case !reserved || s.host.Allows(pass.Name, name):
			manifest.Commands = append(manifest.Commands, nodeproto.Offer{Spec: spec})
		}
	}
	joined.offered = manifest.CommandNames()
	joined.node, err = s.host.Attach(proxy.Peer{Key: c.key, Address: address, Manifest: manifest, Run: joined.invoke})
	return joined, err
}

// unpaired puts the fleet's refusal so that a waiting node keeps trying and a
// rejected one stops.
func unpaired(c *claims, err error) error {
	details := object{"code": "PAIRING_REQUIRED", "reason": "not-paired"}
	if nodeproto.Is(err, nodeproto.CodePending) {
		details["requestId"], details["pauseReconnect"], details["recommendedNextStep"] = c.Device.ID[:12], false, "wait_then_retry"
	} else if !nodeproto.Is(err, nodeproto.CodeUnauthorized) {
		return invalid(nil, "%v", err)
	}
	return &fault{Code: "NOT_PAIRED", Message: err.Error(), Details: details}
}

// plain makes a valid name, or else "", of any text: "Zoë's Mac mini" is "zoes-mac-mini".
func plain(text string) string {
	const longest = 48
	spaced := strings.Map(func(r rune) rune {
		switch r = unicode.ToLower(r); {
		case 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == '.':
			return r
		case r == '\'' || r == '’' || unicode.IsMark(r):
			return -1
		}
		return ' '
	}, norm.NFKD.String(text))
	name := strings.TrimLeft(strings.Join(strings.Fields(spaced), "-"), ".-")
	return strings.TrimRight(name[:min(len(name), longest)], ".-")
}
