// Package onewire is the driver for DS18B20 thermometers and their relatives, on
// a 1-Wire bus that the kernel drives.
package onewire

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"

	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/board"
)

const (
	devices = "sys/bus/w1/devices/"
	// attempts is more than one because a long cable garbles the odd answer.
	attempts = 2
	// In thousandths of a degree: the chip's range, and what it holds before it has measured.
	coldest, hottest, powerOn = -55_000, 125_000, 85_000
)

var (
	// serial matches the families DS18S20, DS1822, DS18B20, DS1825 and DS28EA00.
	serial = regexp.MustCompile(`^(10|22|28|3b|42)-[0-9a-f]{12}$`)
	// answer captures the chip's memory, the verdict on its checksum, and the temperature.
	answer = regexp.MustCompile(`^([0-9a-f ]+) : crc=\w+ (YES|NO)(?:\n.* t=(-?\d{1,7}))?`)
)

type options struct {
	Serial string `json:"serial"`
}

type device struct {
	serial string
	dir    board.Dir
}

// Opener returns the driver, which looks for its devices below root. They are
// [sensors.Sensor]s with the one field "value".
func Opener(root board.Dir) sensors.Opener {
	return func(c sensors.Config) (sensors.Device, error) {
		var o options
		if err := c.Decode(&o); err != nil {
			return nil, err
		}
		if !serial.MatchString(o.Serial) {
			return nil, fmt.Errorf(`serial must be a thermometer's, such as 28-0316a2794bff, not %.40q; "tendril-edge check" lists them`, o.Serial)
		}
		return device{o.Serial, root.In(devices + o.Serial)}, nil
	}
}

// Discover lists the thermometers that the kernel has found.
func Discover(root board.Dir) (found []board.Hardware) {
	for _, dir := range root.Glob(devices + "*") {
		if serial.MatchString(dir.Name()) {
			entry := fmt.Sprintf("{id: probe%d, driver: onewire, serial: %s, every: 5s}", len(found), dir.Name())
			found = append(found, board.Hardware{Path: string(dir), Entry: entry, Passive: true})
		}
	}
	return found
}

func (device) Fields() []nodeproto.Field {
	return []nodeproto.Field{{Name: "value", Type: nodeproto.Number, Unit: "°C"}}
}

func (device) Close() error { return nil }

func (d device) Read(context.Context) (_ sensors.Values, err error) {
	for range attempts {
		var degrees float64
		if degrees, err = d.measure(); err == nil {
			return sensors.Values{"value": degrees}, nil
		}
	}
	return nil, board.Unavailable(fmt.Errorf("%s: %w", d.serial, err), "gpio")
}

// measure reads w1_slave because only that file shows the checksum and the raw bytes.
func (d device) measure() (float64, error) {
	text, err := d.dir.Read("w1_slave")
	if errors.Is(err, fs.ErrNotExist) {
		return 0, errors.New("not on the bus; check its wiring, and that 1-Wire is enabled (dtoverlay=w1-gpio on a Raspberry Pi)")
	} else if err != nil {
		return 0, err
	}
	match := answer.FindStringSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("the kernel's answer makes no sense: %.80q", text)
	}
	milli, err := strconv.Atoi(match[3])
	switch {
	case match[2] == "NO":
		return 0, errors.New("its answer fails the CRC; check the cable and the pull-up resistor")
	case strings.Trim(match[1], "0 ") == "": // whose checksum is zero too
		return 0, errors.New("its answer is all zeros; the data line is held low")
	case err != nil || milli < coldest || milli > hottest:
		return 0, fmt.Errorf("its answer has no temperature from -55 to 125 °C: %.80q", text)
	case milli == powerOn:
		return 0, errors.New("it holds 85 °C, its value at power-on; check its supply")
	}
	return float64(milli) / 1000, nil
}
