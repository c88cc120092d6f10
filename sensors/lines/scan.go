// Package lines turns the text that instruments and programs print into readings.
package lines

import (
	"bufio"
	"io"
)

// MaxLine is the longest line that is understood, in bytes.
const MaxLine = 4096

// Scan calls each at every CR and every LF, until r fails. A line that is too
// long is cut just above [MaxLine], so that its tail never passes for a line.
// One that never ends is left out, since it may lack digits.
func Scan(r io.Reader, each func(line string)) error {
	in := bufio.NewReader(r)
	var line []byte
	for {
		switch b, err := in.ReadByte(); {
		case err != nil:
			return err
		case b == '\r' || b == '\n':
			each(string(line))
			line = line[:0]
		case len(line) <= MaxLine:
			line = append(line, b)
		}
	}
}
