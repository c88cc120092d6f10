// Package nodeproto is the wire contract between a hub and its nodes: topics,
// messages, command specs and error codes. docs/protocol.md describes the same
// contract for other languages.
//
// Receivers ignore fields and topics that they do not know, so adding either
// needs no new version.
package nodeproto

import "time"

// Version is what this tree speaks. Append; never renumber.
//   - 1: commands, grants, halts, streams, events and readings
const Version = 1

// Limits that both sides enforce.
const (
	// MaxPacket is the largest MQTT packet, in bytes. Anything bigger is a blob.
	MaxPacket = 256 << 10
	// MaxPayload leaves room in a packet for the topic.
	MaxPayload = MaxPacket - 256
	// MaxArgs is the largest JSON encoding of one command's arguments.
	MaxArgs = 64 << 10
	// MaxData is the largest JSON encoding of one command's result.
	MaxData = 8 << 20
	// MaxBlob is the largest file that travels between a hub and a node.
	MaxBlob = 512 << 20

	// KeepAlive is how often a node with nothing to say sends an MQTT ping.
	KeepAlive = 6 * time.Second
	// Silence is how long either side waits for a byte before it hangs up.
	Silence = 12 * time.Second
	// StartWithin is how long after it was sent a command may still start. It
	// is shorter than Silence, so a command sent to a frozen node can no longer
	// start by the time the hub gives up on it.
	StartWithin = 5 * time.Second
	// StreamStall is how long a stream may move no bytes before it is cut.
	StreamStall = 15 * time.Second
)
