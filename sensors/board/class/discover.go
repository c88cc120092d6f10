package class

import (
	"fmt"
	"slices"
	"strings"

	"tendril/sensors/board"
)

// Discover lists the members that have a channel of a known kind. It reads none
// of the channels. Members are not offered unasked, since polling one can keep a
// disk awake or tell who is in the room.
func (c *Class) Discover(root board.Dir) (found []board.Hardware) {
	members, namesakes := root.Glob(c.Members), map[string]int{}
	for _, member := range members {
		namesakes[member.Text("name")]++
	}
	for i, member := range members {
		name, channels := member.Text("name"), c.channels(member)
		if name == "" || len(channels) == 0 {
			continue
		}
		which := fmt.Sprintf("name: %q", name)
		if namesakes[name] > 1 {
			which += fmt.Sprintf(", parent: %q", member.Parent())
		}
		found = append(found, board.Hardware{
			Path:  string(member),
			Entry: fmt.Sprintf("{id: %s%d, driver: %[1]s, %[3]s, channels: [%s]}", c.Driver, i, which, strings.Join(channels, ", ")),
		})
	}
	return found
}

func (c *Class) channels(member board.Dir) (channels []string) {
	for _, file := range member.Glob("*") {
		if match := c.Attribute.FindStringSubmatch(file.Name()); match != nil {
			if _, known := c.Units[kindOf(match[1])]; known && !slices.Contains(channels, match[1]) {
				channels = append(channels, match[1])
			}
		}
	}
	return channels[:min(len(channels), maxChannels)]
}
