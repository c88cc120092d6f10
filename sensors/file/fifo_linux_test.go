package file_test

import (
	"os"
	"syscall"
	"testing"

	"tendril/nodeproto"
)

func TestFIFONeverBlocksForEver(t *testing.T) {
	d, path := open(t, "")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := d.Set(t.Context(), 1); !nodeproto.Is(err, nodeproto.CodeUnavailable) {
		t.Errorf("with no reader, Set() = %v", err)
	}
	reader, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	for err == nil { // until the pipe is full
		err = d.Set(t.Context(), 1e300)
	}
	first := make([]byte, 2)
	if _, _ = reader.Read(first); string(first) != "10" || !nodeproto.Is(err, nodeproto.CodeUnavailable) {
		t.Errorf("the reader got %q, and the last Set() = %v", first, err)
	}
}
