package chips

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestATurnCoversOneAddressUntilItsFileIsClosed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bus")
	mine, mineErr := os.Create(path)
	theirs, theirsErr := os.Create(path)
	if err := errors.Join(mineErr, theirsErr, lockByte(mine, 0x48)); err != nil {
		t.Fatal(err)
	}
	defer theirs.Close()
	free := func(address int64) bool {
		return unix.FcntlFlock(theirs.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK, Start: address, Len: 1}) == nil
	}
	if free(0x48) || !free(0x49) {
		t.Error("the turn does not cover exactly its address")
	}
	if err := mine.Close(); err != nil || !free(0x48) {
		t.Errorf("the turn outlasts its file: %v", err)
	}
}
