package chips

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strconv"

	"periph.io/x/conn/v3"
	"periph.io/x/conn/v3/i2c"
	"periph.io/x/conn/v3/physic"
	"periph.io/x/conn/v3/spi"
	"periph.io/x/host/v3/sysfs"

	"tendril/sensors/board"
)

const (
	maxBus   = 1<<16 - 1
	spiSpeed = physic.MegaHertz // slow enough for jumper wires
)

// spidev captures the bus and the chip select.
var spidev = regexp.MustCompile(`^/dev/spidev(\d{1,4})\.(\d{1,2})$`)

// wiring says where a chip is.
type wiring struct {
	Bus     *int   `json:"bus"`
	Address int    `json:"address"`
	SPI     string `json:"spi"`
}

func (w wiring) check() error {
	switch {
	case (w.Bus == nil) == (w.SPI == ""):
		return errors.New("a chip needs either bus, such as 1 for /dev/i2c-1, or spi, such as /dev/spidev0.0")
	case w.Bus != nil && (*w.Bus < 0 || *w.Bus > maxBus):
		return fmt.Errorf("bus must be from 0 to %d", maxBus)
	case w.SPI != "" && (w.Address != 0 || !spidev.MatchString(w.SPI)):
		return errors.New("spi must be a path such as /dev/spidev0.0, and takes no address")
	}
	return nil
}

func (w wiring) String() string {
	if w.Bus == nil {
		return "on " + w.SPI
	}
	return fmt.Sprintf("at %#x on /dev/i2c-%d", w.Address, *w.Bus)
}

// group usually owns the bus.
func (w wiring) group() string {
	if w.Bus == nil {
		return "spi"
	}
	return "i2c"
}

// talk has the chip to itself for as long as use runs. The kernel keeps the
// transfers of different chips apart, so those do not wait for each other.
func (w wiring) talk(use func(conn.Conn) error) error {
	path, connect := w.SPI, w.overSPI
	if w.Bus != nil {
		path, connect = fmt.Sprint("/dev/i2c-", *w.Bus), w.overI2C
	}
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("there is no such bus; enable it (raspi-config on a Raspberry Pi), and load i2c-dev or spidev")
	} else if err != nil {
		return err
	}
	defer f.Close()
	if err := lockByte(f, w.Address); err != nil {
		return fmt.Errorf("cannot take a turn on the bus: %w", err)
	}
	return connect(use)
}

func (w wiring) overI2C(use func(conn.Conn) error) error {
	// The kernel would let us talk over its own driver.
	if known := board.Root.In(client(*w.Bus, w.Address)); known.Has("driver") {
		return fmt.Errorf("the kernel drives it as %s; use the iio or hwmon driver", known.Text("name"))
	}
	bus, err := sysfs.NewI2C(*w.Bus)
	if err != nil {
		return err
	}
	defer bus.Close()
	return use(wired{&i2c.Dev{Bus: bus, Addr: uint16(w.Address)}})
}

func (w wiring) overSPI(use func(conn.Conn) error) error {
	numbers := spidev.FindStringSubmatch(w.SPI)
	bus, _ := strconv.Atoi(numbers[1])
	chipSelect, _ := strconv.Atoi(numbers[2])
	port, err := sysfs.NewSPI(bus, chipSelect)
	if err != nil {
		return err
	}
	defer port.Close()
	chip, err := port.Connect(spiSpeed, spi.Mode0, 8)
	if err != nil {
		return err
	}
	return use(wired{chip})
}

// client is the folder of a chip that the kernel knows of.
func client(bus, address int) string { return fmt.Sprintf("sys/bus/i2c/devices/%d-%04x", bus, address) }

// wired says what a failed transfer usually means.
type wired struct{ conn.Conn }

func (c wired) Tx(w, r []byte) error {
	if err := c.Conn.Tx(w, r); err != nil {
		return fmt.Errorf("no answer; check its wiring and address (%w)", err)
	}
	return nil
}
