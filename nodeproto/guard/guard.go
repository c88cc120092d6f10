// Package guard decides who may run what. It does no I/O and reads no clock, so
// hub and node reach the same decision from the same facts.
package guard

import "tendril/nodeproto"

// Need is what must happen before a command runs. The zero value refuses.
type Need int

const (
	// Refused cannot be met.
	Refused Need = iota
	// Nothing stands in the way.
	Nothing
	// Confirmation is the caller saying yes once more.
	Confirmation
	// Approval is an owner's yes to someone else's request.
	Approval
	// DoubleApproval is an owner's yes, given twice.
	DoubleApproval
)

var table = map[nodeproto.Tier]map[nodeproto.Origin]Need{
	nodeproto.Low: {
		nodeproto.Person: Nothing, nodeproto.Asked: Nothing, nodeproto.Initiative: Nothing, nodeproto.Reflex: Nothing,
	},
	nodeproto.Medium: {
		nodeproto.Person: Nothing, nodeproto.Asked: Approval, nodeproto.Initiative: Approval, nodeproto.Reflex: Nothing,
	},
	nodeproto.High: {
		nodeproto.Person: Confirmation, nodeproto.Asked: DoubleApproval,
	},
}

// Decide looks up the tier table. The error is set exactly when the need is
// [Refused], which it is for any tier or origin that the table does not know.
func Decide(command string, tier nodeproto.Tier, origin nodeproto.Origin) (Need, error) {
	if need := table[tier][origin]; need != Refused {
		return need, nil
	}
	if tier == nodeproto.Deny {
		return Refused, nodeproto.Refuse(nodeproto.CodeDenied, "the device's guard denies this %s to everyone", command)
	}
	return Refused, nodeproto.Refuse(nodeproto.CodeDenied, "this %s is %s tier, which the origin %.20q may not run", command, tier, origin)
}
