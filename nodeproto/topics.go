package nodeproto

import "strings"

// Kind is the last level of a topic. It says which message the payload holds.
type Kind string

// Messages from a node to its hub.
const (
	KindHello    Kind = "hello"
	KindManifest Kind = "manifest"
	KindStatus   Kind = "status"
	KindResult   Kind = "result"
	KindEvents   Kind = "events"
	KindReadings Kind = "readings"
)

// Messages from a hub to a node.
const (
	KindState  Kind = "state"
	KindCall   Kind = "call"
	KindCancel Kind = "cancel"
	KindAck    Kind = "ack"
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
