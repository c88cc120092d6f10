// Package bom reads text as editors save it: in UTF-8, or in what a byte-order mark announces.
// Without a mark the bytes stay as they are, valid or not.
package bom

import (
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns text as UTF-8, with no mark.
func Decode[T string | []byte](text T) T {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), []byte(text)) // it replaces what it cannot read
	return T(decoded)
}

// NewReader is [Decode] for a stream.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Text is [Decode] for what people and models read: it is valid UTF-8, and each line ends in "\n".
func Text[T string | []byte](saved T) string {
	text := strings.ToValidUTF8(string(Decode(saved)), "\uFFFD")
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}
