package picture

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/jpeg"
	"iter"
	"slices"
	"sync"
)

const (
	markerHuffman = 0xc4
	markerScan    = 0xda
	markerEXIF    = 0xe1
)

func isJPEG(data []byte) bool { return bytes.HasPrefix(data, []byte{0xff, 0xd8}) }

// segment is a part of a JPEG's header.
type segment struct {
	marker     byte
	start, end int // offsets in the file, marker included
}

// segments yields a JPEG's header up to its first scan, or as much of it as makes sense.
func segments(data []byte) iter.Seq[segment] {
	return func(yield func(segment) bool) {
		for at := 2; isJPEG(data) && at+4 <= len(data) && data[at] == 0xff; {
			if data[at+1] == 0xff { // padding
				at++
				continue
			}
			s := segment{marker: data[at+1], start: at, end: at + 2 + int(binary.BigEndian.Uint16(data[at+2:]))}
			if s.end < at+4 || s.end > len(data) || !yield(s) || s.marker == markerScan {
				return
			}
			at = s.end
		}
	}
}

// WithHuffmanTables completes a Motion JPEG frame. Webcams leave out the
// standard tables, and without them most programs cannot open it.
func WithHuffmanTables(data []byte) []byte {
	for s := range segments(data) {
		switch s.marker {
		case markerHuffman:
			return data
		case markerScan:
			return slices.Concat(data[:s.start], standardTables(), data[s.start:])
		}
	}
	return data
}

// standardTables takes the tables from the encoder, which writes no others.
var standardTables = sync.OnceValue(func() (tables []byte) {
	var sample bytes.Buffer
	_ = jpeg.Encode(&sample, image.NewRGBA(image.Rect(0, 0, 1, 1)), nil) // a buffer cannot fail
	for s := range segments(sample.Bytes()) {
		if s.marker == markerHuffman {
			tables = append(tables, sample.Bytes()[s.start:s.end]...)
		}
	}
	return tables
})
