// Package access says who is asking. An entry point makes a [Caller] from the
// credential that it checked; nothing in a request can change one.
package access

import "tendril/nodeproto"

// Caller is an authenticated sender of messages and commands.
type Caller struct {
	Name   string           `json:"name"`
	Origin nodeproto.Origin `json:"origin"`
}

// Operator is whoever holds the hub's own token.
var Operator = Caller{Name: "operator", Origin: nodeproto.Person}

// Through returns the caller that an agent becomes while it works for c. It is
// never a person, so a model has no path to what only people may do.
func (c Caller) Through(agent string) Caller {
	origin := nodeproto.Initiative
	if c.Origin == nodeproto.Person || c.Origin == nodeproto.Asked {
		origin = nodeproto.Asked
	}
	return Caller{Name: "agent " + agent + " for " + c.Name, Origin: origin}
}

// MustBePerson refuses anyone else the thing described by what.
func (c Caller) MustBePerson(what string) error {
	if c.Origin != nodeproto.Person {
		return nodeproto.Refuse(nodeproto.CodeDenied, "only a person may %s", what)
	}
	return nil
}
