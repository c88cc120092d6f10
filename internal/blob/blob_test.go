package blob

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"tendril/nodeproto"
)

func TestATransferResumesAndAppearsOnlyWhenWhole(t *testing.T) {
	s := New(t.TempDir(), 1<<20)
	content := []byte("0123456789")
	file := Of(content, "")
	var offsets []int64
	upTo := func(end int, content []byte) Source {
		return func(offset int64, fill func(io.Reader) error) error {
			offsets = append(offsets, offset)
			return fill(bytes.NewReader(content[offset:end]))
		}
	}
	for _, broken := range []Source{upTo(3, content), upTo(10, []byte("012xxxxxxx")), upTo(6, content)} {
		if err := s.Receive(file, broken); !nodeproto.Is(err, nodeproto.CodeTransfer) || s.Has(file) {
			t.Fatalf("error %v, stored %t", err, s.Has(file))
		}
	}
	for range 2 {
		if err := s.Receive(file, upTo(10, content)); err != nil {
			t.Fatal(err)
		}
	}
	got, err := s.Read(file)
	if want := []int64{0, 3, 0, 6, 10}; !bytes.Equal(got, content) || err != nil || !slices.Equal(offsets, want) {
		t.Errorf("read %q, %v; offsets %v, want %v", got, err, offsets, want)
	}
}

func TestTwoTransfersOfOneFileDoNotMix(t *testing.T) {
	s := New(t.TempDir(), 1<<20)
	file := Of([]byte("content"), "")
	whole := func(_ int64, fill func(io.Reader) error) error { return fill(strings.NewReader("content")) }
	err := s.Receive(file, func(offset int64, fill func(io.Reader) error) error {
		if err := s.Receive(file, whole); err != nil {
			return err
		}
		return whole(offset, fill)
	})
	if got, readErr := s.Read(file); err != nil || string(got) != "content" {
		t.Errorf("got %q; errors %v, %v", got, err, readErr)
	}
}

func TestDamageAndBadNamesAreReported(t *testing.T) {
	s := New(t.TempDir(), 1<<20)
	file, err := s.Put(strings.NewReader("content"), "text/plain")
	if err != nil || os.WriteFile(s.Path(file), []byte("contenx"), 0o600) != nil {
		t.Fatal(err)
	}
	if _, err := s.Read(file); !nodeproto.Is(err, nodeproto.CodeTransfer) || s.Has(file) {
		t.Errorf("a damaged file: %v", err)
	}
	if _, err := s.Open(nodeproto.Blob{SHA256: "../token"}); !nodeproto.Is(err, nodeproto.CodeBadRequest) {
		t.Errorf("a path: %v", err)
	}
	if file.Size = nodeproto.MaxBlob + 1; !nodeproto.Is(s.Receive(file, nil), nodeproto.CodeTooLarge) {
		t.Error("an oversized file was not refused")
	}
}

func TestTheOldestGoAtTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(t.TempDir(), 25)
		var files []nodeproto.Blob
		for i, letter := range []string{"a", "b", "c"} {
			file, err := s.Put(strings.NewReader(strings.Repeat(letter, 10)), "")
			synctest.Wait()
			if err != nil || os.Chtimes(s.Path(file), time.Time{}, time.Unix(int64(i), 0)) != nil {
				t.Fatal(err)
			}
			files = append(files, file)
		}
		if s.Has(files[0]) || !s.Has(files[1]) || !s.Has(files[2]) {
			t.Error("not just the oldest was removed")
		}
	})
}
