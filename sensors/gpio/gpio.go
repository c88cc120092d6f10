// Package gpio is the driver for one line of a GPIO chip, through Linux's
// character device.
//
// It uses go-gpiocdev and not periph. periph's lines are driven low before they
// take their first level, which clicks an active-low relay; reading one turns it
// into an input; and they have no debounce and do not say which way an edge went.
package gpio

import (
	"errors"
	"fmt"
	"time"

	"tendril/sensors"
	"tendril/sensors/board"
)

const (
	maxLine                       = 1<<16 - 1
	maxDebounce                   = 10 * time.Second
	shortestWindow, longestWindow = 100 * time.Millisecond, time.Hour
)

// pin says which line is meant, and how it is wired.
type pin struct {
	Name      string `json:"pin"`
	Chip      string `json:"chip"`
	Line      *int   `json:"line"`
	ActiveLow bool   `json:"activeLow"`
	Pull      string `json:"pull"`
}

type inputOptions struct {
	pin
	Debounce time.Duration `json:"debounce"`
	Count    string        `json:"count"`
	Window   time.Duration `json:"window"`
}

// Open makes an output if the entry says "writable: true", a counter if it has
// "count", and otherwise an input. No line is requested before its first use.
func Open(c sensors.Config) (sensors.Device, error) {
	var o inputOptions
	var err error
	if c.Writable {
		err = c.Decode(&o.pin)
	} else {
		err = c.Decode(&o)
	}
	if err != nil {
		return nil, err
	} else if err := o.check(); err != nil {
		return nil, err
	}
	release, err := board.Reserve(c, o.String())
	if err != nil {
		return nil, err
	}
	return newDevice(c.ID, o, c.Writable, release)
}

func (o inputOptions) check() error {
	switch {
	case (o.Name == "") == (o.Line == nil), o.Line != nil && o.Chip == "":
		return errors.New("the gpio driver needs either a pin, such as GPIO17, or a chip and a line")
	case o.Line != nil && (*o.Line < 0 || *o.Line > maxLine):
		return fmt.Errorf("line must be from 0 to %d", maxLine)
	case o.Pull != "" && o.Pull != "up" && o.Pull != "down" && o.Pull != "none":
		return fmt.Errorf("pull must be up, down or none, not %.40q", o.Pull)
	case o.Count != "" && o.Count != "rising" && o.Count != "falling" && o.Count != "both":
		return fmt.Errorf("count must be rising, falling or both, not %.40q", o.Count)
	case o.Debounce < 0 || o.Debounce > maxDebounce:
		return fmt.Errorf("debounce must be %v at most", maxDebounce)
	case o.Window != 0 && o.Count == "":
		return errors.New("window needs count")
	case o.Window != 0 && (o.Window < shortestWindow || o.Window > longestWindow):
		return fmt.Errorf("window must be from %v to %v", shortestWindow, longestWindow)
	}
	return nil
}

func (p pin) String() string {
	switch {
	case p.Line != nil:
		return fmt.Sprintf("line %d of %.64s", *p.Line, p.Chip)
	case p.Chip != "":
		return fmt.Sprintf("pin %.64s of %.64s", p.Name, p.Chip)
	}
	return fmt.Sprintf("pin %.64s", p.Name)
}
