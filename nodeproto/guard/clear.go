package guard

import "tendril/nodeproto"

// Clear makes all of a node's checks on a call that need no state but the gate's:
// it resolves the call against manifest, finds its rule, and admits it at that tier.
func (g *Gate) Clear(manifest *nodeproto.Manifest, call *nodeproto.Call, now nodeproto.Clock) (nodeproto.Action, nodeproto.Rule, error) {
	args, err := nodeproto.ParseArgs(call.Args)
	if err != nil {
		return nodeproto.Action{}, nodeproto.Rule{}, err
	}
	action, err := manifest.Resolve(call.Command, args)
	if err != nil {
		return action, nodeproto.Rule{}, err
	}
	rule := Match(manifest.Rules, action)
	return action, rule, g.Admit(call, rule.Tier, now)
}
