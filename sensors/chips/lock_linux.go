package chips

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// lockByte locks one byte of f until f is closed, against this process and
// others, such as "tendril-edge check".
func lockByte(f *os.File, offset int) error {
	for {
		err := unix.FcntlFlock(f.Fd(), unix.F_OFD_SETLKW, &unix.Flock_t{Type: unix.F_WRLCK, Start: int64(offset), Len: 1})
		if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
