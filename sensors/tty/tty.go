// Package tty opens serial ports, and keeps its hands off one that is in use.
package tty

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strings"

	"go.bug.st/serial"

	"tendril/internal/config"
)

// ErrBusy means that the port is held, and was left exactly as it was.
var ErrBusy = errors.New("in use by a running node, another program, or a device with other port settings")

// Settings are the config's keys for a port.
type Settings struct {
	Port string `json:"port"`
	Baud int    `json:"baud"`
	// Framing is the data bits, parity and stop bits, as in "8N1".
	Framing string `json:"framing"`
}

// Resolve checks s and fills in its defaults. A relative path starts at dir.
func (s Settings) Resolve(dir string) (Settings, error) {
	s.Baud, s.Framing = cmp.Or(s.Baud, 9600), strings.ToUpper(cmp.Or(s.Framing, "8N1"))
	switch {
	case s.Port == "":
		return s, errors.New("a port is needed, such as /dev/ttyUSB0")
	case s.Baud < 50:
		return s, fmt.Errorf("%d baud is too slow; the least is 50", s.Baud)
	case !regexp.MustCompile(`^[5-8][NEO][12]$`).MatchString(s.Framing):
		return s, fmt.Errorf("the framing %.20q is not 5 to 8 data bits, N, E or O, and 1 or 2 stop bits, as in 8N1", s.Framing)
	}
	if runtime.GOOS != "windows" { // where COM3 is no path
		s.Port = config.Path(dir, s.Port)
	}
	return s, nil
}

// Frame takes the framing of resolved settings apart.
func (s Settings) Frame() (dataBits int, parity byte, stopBits int) {
	return int(s.Framing[0] - '0'), s.Framing[1], int(s.Framing[2] - '0')
}

// open leaves the port in raw mode, with nothing waiting to be read.
func (s Settings) open() (serial.Port, error) {
	dataBits, parity, stopBits := s.Frame()
	mode := serial.Mode{BaudRate: s.Baud, DataBits: dataBits}
	mode.Parity = map[byte]serial.Parity{'N': serial.NoParity, 'E': serial.EvenParity, 'O': serial.OddParity}[parity]
	if stopBits == 2 {
		mode.StopBits = serial.TwoStopBits
	}
	port, err := serial.Open(s.Port, &mode)
	if cause, ok := errors.AsType[*serial.PortError](err); ok && cause.Code() == serial.PortBusy {
		return nil, ErrBusy
	} else if err != nil {
		return nil, err
	}
	if err := port.ResetInputBuffer(); err != nil {
		return nil, errors.Join(err, port.Close())
	}
	return port, nil
}

// Finding turns the result of a probe into what `check` shows. A port that is
// held is there, so that is no failure.
func Finding(detail string, err error) (string, error) {
	if errors.Is(err, ErrBusy) {
		return err.Error() + "; left alone", nil
	}
	return detail, err
}
