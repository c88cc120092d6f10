package board

import (
	"errors"
	"io/fs"
	"strconv"

	"tendril/nodeproto"
)

// Unavailable is err as a device's error. Where permission is lacking it says
// which group usually has it.
func Unavailable(err error, group string) error {
	if errors.Is(err, fs.ErrPermission) {
		return nodeproto.Fail(nodeproto.CodeUnavailable,
			"%v; add the node's user to the group that owns it (usually %s) and log in again, or grant it with a udev rule", err, group)
	}
	return nodeproto.Fail(nodeproto.CodeUnavailable, "%v", err)
}

// Tidy keeps twelve digits, so that 0.1 × 3 reads 0.3.
func Tidy(n float64) float64 {
	tidy, _ := strconv.ParseFloat(strconv.FormatFloat(n, 'g', 12, 64), 64) // it parses whatever it prints
	return tidy
}
