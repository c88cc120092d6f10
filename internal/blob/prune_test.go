package blob

import (
	"bytes"
	"io"
	"os"
	"testing"
	"testing/synctest"
)

func TestBrokenTransfersCountTowardsTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(t.TempDir(), 3000)
		for i := range byte(10) {
			data := bytes.Repeat([]byte{i}, 1001)
			if err := s.Receive(Of(data, ""), func(_ int64, fill func(io.Reader) error) error { return fill(bytes.NewReader(data[:1000])) }); err == nil {
				t.Fatal("a short file was accepted")
			}
			synctest.Wait()
		}
		if files, err := os.ReadDir(s.dir); err != nil || len(files) != 3 {
			t.Errorf("%d partial files are left: %v", len(files), err)
		}
	})
}
