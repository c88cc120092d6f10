package chips

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"periph.io/x/conn/v3"

	"tendril/internal/lazy"
	"tendril/sensors/board"
)

// guesses is in the order of likelihood, for an address that several chips can have.
var guesses = []Chip{BME280, BMP280, BH1750, ADS1115, INA219}

// internalBus matches the adapters of displays and of a PC's memory and supplies.
var internalBus = lazy.Regexp(`(?i)smbus (i801|piix4|nforce)|ddc|hdmi|aux|gmbus|i915|amdgpu|radeon|nvidia|nvkm`)

// Discover lists the SPI ports, and the I2C addresses of supported chips at which
// something answers.
//
// It only ever reads a byte. Asking a chip for its id means writing a register's
// number, which a multiplexer or a relay board at that address would take as a command.
func Discover(root board.Dir) []board.Hardware {
	return discover(root, func(w wiring) bool {
		return w.talk(func(chip conn.Conn) error { return chip.Tx(nil, make([]byte, 1)) }) == nil
	})
}

func discover(root board.Dir, answers func(wiring) bool) (found []board.Hardware) {
	add := func(path, chip, where, note string) {
		entry := fmt.Sprintf("{id: chip%d, driver: %s, %s}  # %s", len(found), chip, where, note)
		found = append(found, board.Hardware{Path: path, Entry: entry})
	}
	for _, adapter := range root.Glob("sys/class/i2c-dev/i2c-*") {
		bus, err := strconv.Atoi(strings.TrimPrefix(adapter.Name(), "i2c-"))
		if err != nil || internalBus().MatchString(adapter.Text("name")) {
			continue
		}
		for address := range 0x78 {
			known := root.In(client(bus, address))
			names := candidates(address, known.Text("name"))
			if len(names) > 0 && !known.Has("driver") && answers(wiring{Bus: &bus, Address: address}) {
				add("/dev/"+adapter.Name(), names[0], fmt.Sprintf("bus: %d, address: %#x", bus, address),
					"something answers here; check that it is: "+strings.Join(names, " or "))
			}
		}
	}
	for _, port := range root.Glob("dev/spidev*") {
		if path := "/dev/" + port.Name(); spidev.MatchString(path) {
			add(path, BME280.name, "spi: "+path, "an example: SPI cannot tell what is attached")
		}
	}
	return found
}

// candidates names the chips that can be at address, given the kernel's name for it, if any.
func candidates(address int, declared string) (names []string) {
	for _, chip := range guesses {
		if slices.Contains(chip.addresses, address) && (declared == "" || declared == chip.name) {
			names = append(names, chip.name)
		}
	}
	return names
}
