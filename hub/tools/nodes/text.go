package nodes

import (
	"fmt"
	"slices"
	"strings"

	"tendril/hub/fleet"
)

// summarise is a node and its devices. Free text from a node is quoted, so that
// it cannot pass for a line of the hub's own.
func summarise(node fleet.Node) string {
	var text strings.Builder
	fmt.Fprintf(&text, "node %s (%s)\n", node.Name, strings.Join(append([]string{node.State()}, node.Labels...), ", "))
	for _, device := range node.Manifest.Devices {
		var commands []string
		for _, offer := range node.Manifest.Commands {
			if !offer.Piped && slices.Contains(offer.Devices, device.ID) {
				commands = append(commands, offer.Name)
			}
		}
		fmt.Fprintf(&text, "  device %s", device.ID)
		if device.About != "" {
			fmt.Fprintf(&text, " %.120q", device.About)
		}
		fmt.Fprintf(&text, ": %s\n", strings.Join(commands, ", "))
	}
	return text.String()
}

func describe(node fleet.Node) string {
	var text strings.Builder
	text.WriteString(summarise(node) + "commands:\n")
	for _, offer := range node.Manifest.Commands {
		if !offer.Piped {
			fmt.Fprintf(&text, "  %s %s %.120q\n", offer.Name, offer.Usage(), offer.Summary)
		}
	}
	return text.String()
}
