package nodes

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"tendril/hub/fleet"
	"tendril/nodeproto"
)

// mostDevices is how many of a node's devices are shown at once, room permitting.
const mostDevices = 40

// words splits a search, or what it is to match.
func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// lacking returns those of wanted that are not in text. "lights" finds "light".
func lacking(text string, wanted []string) []string {
	text = strings.ToLower(text)
	return slices.DeleteFunc(slices.Clone(wanted), func(word string) bool {
		if len(word) > 3 {
			word = strings.TrimSuffix(word, "s")
		}
		return strings.Contains(text, word)
	})
}

// summarise is a node and its devices, or nothing if none has all the words of
// search, apart from as many as slack. Free text from a node is quoted, so that it
// cannot pass for a line of the hub's own.
func summarise(node fleet.Node, search []string, slack, room int) string {
	head := fmt.Sprintf("node %s (%s)\n", node.Name, strings.Join(append([]string{node.State()}, node.Labels...), ", "))
	search = lacking(head, search)
	commands := map[string][]string{}
	for _, offer := range node.Manifest.Commands {
		for _, id := range offer.Devices {
			if !offer.Piped {
				commands[id] = append(commands[id], offer.Name)
			}
		}
	}
	var text strings.Builder
	shown, omitted := 0, 0
	for _, device := range node.Manifest.Devices {
		switch line := deviceLine(device, commands[device.ID]); {
		case len(lacking(searchable(device, commands[device.ID]), search)) > slack:
		case omitted > 0 || shown >= mostDevices || shown > 0 && text.Len()+len(line) > room:
			omitted++
		default:
			shown++
			text.WriteString(line)
		}
	}
	if shown == 0 && len(search) > slack {
		return ""
	} else if omitted > 0 {
		fmt.Fprintf(&text, "  %d more devices are not shown: search for words of their name, room or kind.\n", omitted)
	}
	return head + text.String()
}

// searchable leaves out an adopted device's commands, or "sensor" would find them all.
func searchable(device nodeproto.Device, commands []string) string {
	if device.Via != "" {
		commands = nil
	}
	return strings.Join(append([]string{device.ID, device.About, device.Kind, device.Room}, commands...), " ")
}

func deviceLine(device nodeproto.Device, commands []string) string {
	line := "  device " + device.ID
	if device.About != "" {
		line += fmt.Sprintf(" %.120q", device.About)
	}
	if device.Kind != "" {
		line += fmt.Sprintf(" kind %.40q", device.Kind)
	}
	if device.Room != "" {
		line += fmt.Sprintf(" room %.60q", device.Room)
	}
	line += ": " + strings.Join(commands, ", ")
	if device.Writable && len(device.Choices) > 0 {
		line += fmt.Sprintf(" with a value of %.40q", device.Choices[:min(len(device.Choices), 20)])
	} else if device.Via != "" && len(device.Fields) == 1 && device.Fields[0].Unit != "" {
		line += fmt.Sprintf(" in %.20q", device.Fields[0].Unit)
	}
	return line + "\n"
}

func describe(node fleet.Node, search []string, room int) string {
	var text strings.Builder
	for slack := 0; text.Len() == 0; slack++ {
		text.WriteString(summarise(node, search, slack, room/2))
	}
	text.WriteString("commands:\n")
	for _, offer := range node.Manifest.Commands {
		if !offer.Piped {
			fmt.Fprintf(&text, "  %s %s %.120q\n", offer.Name, offer.Usage(), offer.Summary)
		}
	}
	return text.String()
}

// usages lists the commands that one device takes, with their arguments.
func usages(node fleet.Node, device string) (lines []string) {
	for _, offer := range node.Manifest.Commands {
		if !offer.Piped && slices.Contains(offer.Devices, device) {
			lines = append(lines, offer.Name+" "+offer.Usage())
		}
	}
	return lines
}
