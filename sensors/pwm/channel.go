package pwm

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"time"

	"tendril/sensors/board"
)

const (
	chips = "sys/class/pwm/pwmchip*"
	// udevWithin is how long udev may take to hand over a newly exported channel.
	udevWithin = time.Second
)

var errIdle = errors.New("the channel is not running")

// channel is one PWM output in sysfs.
type channel struct {
	root     board.Dir
	chip     string
	number   int
	period   float64 // whole nanoseconds
	inverted bool
}

// Discover lists the channels of every chip, without exporting any.
func Discover(root board.Dir) (found []board.Hardware) {
	for _, chip := range root.Glob(chips) {
		count, _ := chip.Number("npwm")
		for channel := range min(int(count), maxChannel+1) {
			entry := fmt.Sprintf("{id: pwm%d, driver: pwm, chip: %q, channel: %d, frequency: 1000, writable: true, safe: 0}", len(found), chip.Parent(), channel)
			found = append(found, board.Hardware{Path: string(chip), Entry: entry})
		}
	}
	return found
}

func (c channel) String() string { return fmt.Sprintf("channel %d of %.64s", c.number, c.chip) }

func (c channel) findChip() (board.Dir, error) {
	for _, chip := range c.root.Glob(chips) {
		if c.chip != chip.Name() && c.chip != chip.Parent() {
			continue
		}
		count, err := chip.Number("npwm")
		if err == nil && c.number >= int(count) {
			err = fmt.Errorf("there is no %v, which has %v channels", c, count)
		}
		return chip, err
	}
	return "", fmt.Errorf(`there is no PWM chip %.64q; enable it (dtoverlay=pwm on a Raspberry Pi), and see "tendril-edge check"`, c.chip)
}

func (c channel) in(chip board.Dir) board.Dir { return chip.In(fmt.Sprint("pwm", c.number)) }

// flip turns the share of time that the load is on into the kernel's duty, and
// back. The polarity is allowed for and not set, since many chips have only one.
func (c channel) flip(dir board.Dir, duty float64) float64 {
	if c.inverted != (dir.Text("polarity") == "inversed") {
		return 1 - duty
	}
	return duty
}

func (c channel) read() (float64, error) {
	chip, err := c.findChip()
	if err != nil {
		return 0, err
	}
	dir := c.in(chip)
	period, periodErr := dir.Number("period")
	active, activeErr := dir.Number("duty_cycle")
	if dir.Text("enable") != "1" || period == 0 {
		return 0, errIdle
	}
	return c.flip(dir, active/period), errors.Join(periodErr, activeErr)
}

func (c channel) write(duty float64) error {
	chip, err := c.findChip()
	if err != nil {
		return err
	}
	dir := c.in(chip)
	if dir.Has(".") {
		return c.program(dir, duty)
	}
	if err := chip.Write("export", int64(c.number)); err != nil {
		return fmt.Errorf("cannot claim %v, which a kernel driver may be using: %w", c, err)
	}
	for deadline := time.Now().Add(udevWithin); ; time.Sleep(10 * time.Millisecond) {
		err := c.program(dir, duty)
		if early := errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist); !early || time.Now().After(deadline) {
			return err
		}
	}
}

// program enables the channel last, so that it starts at the wanted level.
func (c channel) program(dir board.Dir, duty float64) error {
	type step struct {
		attribute string
		value     float64
	}
	steps := []step{{"period", c.period}, {"duty_cycle", math.Round(c.flip(dir, duty) * c.period)}, {"enable", 1}}
	// The kernel refuses any step that leaves the duty cycle longer than the period.
	if active, _ := dir.Number("duty_cycle"); active > c.period {
		steps[0], steps[1] = steps[1], steps[0]
	}
	for _, s := range steps {
		if present, err := dir.Number(s.attribute); err == nil && present == s.value {
			continue
		}
		if err := dir.Write(s.attribute, int64(s.value)); err != nil {
			return fmt.Errorf("cannot set %s to %.0f: %w", s.attribute, s.value, err)
		}
	}
	return nil
}
