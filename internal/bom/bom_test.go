package bom

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestEveryMarkGivesUTF8(t *testing.T) {
	for saved, want := range map[string]string{
		"":                      "",
		"é\r\n":                 "é\r\n",
		"\xef\xbb\xbfé":         "é",
		"\xff\xfea\x00\xe9\x00": "aé",
		"\xfe\xff\x00a\x00\xe9": "aé",
		"\xff\xfea\x00b":        "a\ufffd",
		"caf\xe9":               "caf\xe9",
	} {
		streamed, err := io.ReadAll(NewReader(iotest.OneByteReader(strings.NewReader(saved))))
		if got := Decode(saved); got != want || string(streamed) != want || err != nil {
			t.Errorf("%q: got %q, and as a stream %q, %v; want %q", saved, got, streamed, err, want)
		}
	}
}

func TestTextIsValidAndHasPlainLineEnds(t *testing.T) {
	for saved, want := range map[string]string{"a\r\nb\rc\n": "a\nb\nc\n", "\xff\xfea\x00\r\x00\n\x00": "a\n", "caf\xe9": "caf\ufffd"} {
		if got := Text(saved); got != want {
			t.Errorf("%q: got %q, want %q", saved, got, want)
		}
	}
}
