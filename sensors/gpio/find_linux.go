package gpio

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/warthog618/go-gpiocdev"

	"tendril/internal/suggest"
	"tendril/sensors/board"
)

// chip is what the kernel tells of a chip without any line being requested.
type chip struct {
	name, label string
	lines       []gpiocdev.LineInfo
}

// place is a line that was found.
type place struct {
	chip string
	gpiocdev.LineInfo
}

func (p place) String() string { return fmt.Sprintf("line %d of %s", p.Offset, p.chip) }

// survey returns the chips that can be opened, and why one of the rest cannot.
func survey() (chips []chip, failure error) {
	for _, name := range gpiocdev.Chips() {
		if c, err := describe(name); err == nil {
			chips = append(chips, c)
		} else if !errors.Is(err, gpiocdev.ErrNotCharacterDevice) { // an alias, as gpiochip4 is on a Pi 5
			failure = err
		}
	}
	return chips, failure
}

func describe(name string) (chip, error) {
	opened, err := gpiocdev.NewChip(name)
	if err != nil {
		return chip{}, err
	}
	defer opened.Close()
	c := chip{name: opened.Name, label: opened.Label, lines: make([]gpiocdev.LineInfo, opened.Lines())}
	for offset := range c.lines {
		if c.lines[offset], err = opened.LineInfo(offset); err != nil {
			return chip{}, fmt.Errorf("%s cannot be described, which takes Linux 5.10 or later: %w", name, err)
		}
	}
	return c, nil
}

// is accepts the chip's label, name, number or path, or a link to it.
func (c chip) is(wanted string) bool {
	path, _ := filepath.EvalSymlinks("/dev/" + strings.TrimPrefix(wanted, "/dev/"))
	return wanted == c.label || "gpiochip"+wanted == c.name || path == "/dev/"+c.name
}

func (p pin) find() (place, error) {
	chips, failure := survey()
	var matches []place
	var labels, names []string
	lines := 0
	for _, c := range chips {
		if labels = append(labels, c.label); p.Chip != "" && !c.is(p.Chip) {
			continue
		}
		lines += len(c.lines)
		for _, line := range c.lines {
			if p.Line != nil && line.Offset == *p.Line || p.Line == nil && line.Name == p.Name {
				matches = append(matches, place{c.name, line})
			} else if line.Name != "" {
				names = append(names, line.Name)
			}
		}
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		return place{}, fmt.Errorf("%v could be %v or %v; give its chip and line", p, matches[0], matches[1])
	case failure != nil:
		return place{}, failure
	case len(chips) == 0:
		return place{}, errors.New("there is no GPIO chip in /dev; load its kernel driver, or pass /dev/gpiochip0 into the container")
	case lines == 0:
		return place{}, fmt.Errorf("there is no GPIO chip %.64q%s", p.Chip, suggest.Hint(p.Chip, labels))
	case p.Line != nil:
		return place{}, fmt.Errorf("there is no %v, whose lines are 0 to %d", p, lines-1)
	}
	return place{}, fmt.Errorf("no line is named %.64q, so correct it or give a chip and a line%s", p.Name, suggest.Hint(p.Name, names))
}

// Discover gives an example for each chip that has a free line, and names the others.
func Discover() (found []board.Hardware) {
	chips, _ := survey()
	for i, c := range chips {
		var free []string
		first := 0
		for _, line := range c.lines {
			if line.Used {
				continue
			} else if len(free) == 0 {
				first = line.Offset
			}
			free = append(free, strings.TrimSuffix(fmt.Sprintf("%d=%s", line.Offset, line.Name), "="))
		}
		if len(free) > 0 {
			entry := fmt.Sprintf("{id: pin%d, driver: gpio, chip: %q, line: %d}  # choose a free line: %.400s", i, c.label, first, strings.Join(free, " "))
			found = append(found, board.Hardware{Path: "/dev/" + c.name, Entry: entry})
		}
	}
	return found
}
