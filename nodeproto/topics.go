package nodeproto

import (
	"regexp"
	"strings"
)

// Kind is the last level of a topic. It says which message the payload holds.
type Kind string

// Messages from a node to its hub.
const (
	KindHello  Kind = "hello"
	KindStatus Kind = "status"
	KindResult Kind = "result"
)

// Messages from a hub to a node.
const (
	KindState  Kind = "state"
	KindCall   Kind = "call"
	KindCancel Kind = "cancel"
	KindBye    Kind = "bye"
)

// Up is the topic on which node publishes messages of this kind.
func Up(node string, kind Kind) string { return "tendril/" + node + "/up/" + string(kind) }

// Down is the topic on which node receives messages of this kind.
func Down(node string, kind Kind) string { return "tendril/" + node + "/down/" + string(kind) }

// DownFilter is the one subscription that node may hold.
func DownFilter(node string) string { return Down(node, "+") }

// ParseUp returns the kind of a message, if its topic is one of node's own.
func ParseUp(node, topic string) (Kind, bool) {
	kind, ok := strings.CutPrefix(topic, Up(node, ""))
	return Kind(kind), ok
}

// ParseDown returns the kind of a message, if its topic is addressed to node.
func ParseDown(node, topic string) (Kind, bool) {
	kind, ok := strings.CutPrefix(topic, Down(node, ""))
	return Kind(kind), ok
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9._-]*$`)

// CheckName reports whether name can identify a node, device, label or command.
// Such a name is safe in a topic, a path and a terminal. what names the thing
// for the error.
func CheckName(what, name string) error {
	if len(name) > 64 || !namePattern.MatchString(name) {
		return Refuse(CodeBadRequest, "%s %.80q must be 1 to 64 letters, digits, dots, dashes or underscores, and not start with a dot or dash", what, name)
	}
	return nil
}
