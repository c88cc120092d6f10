package mqttlink

import "strings"

// The marks of what Tendril itself announces.
const (
	// Origin is the name in its discovery messages.
	Origin = "Tendril"
	// Group starts the third level from the end of its entities' topics.
	Group = "tendril_"
)

// Status is the topic on which the announcer called name says whether it is there.
// Those of its nodes are one level below.
func Status(name string) string { return "tendril/" + name + "/status" }

// Announced reports whether topic is one of any announcer's, under any prefix.
func Announced(topic string) bool {
	levels := strings.Split(topic, "/")
	n := len(levels)
	return n >= 5 && strings.HasPrefix(levels[n-3], Group) || n >= 3 && strings.HasPrefix(topic+"/", Status(levels[1])+"/")
}
