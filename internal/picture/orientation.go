package picture

import (
	"bytes"
	"encoding/binary"
	"image"
)

// orientation says how to turn stored pixels upright: swap the axes, then mirror.
type orientation struct{ swap, mirrorX, mirrorY bool }

// orientations is indexed by the value of the EXIF tag.
var orientations = [...]orientation{
	2: {mirrorX: true},
	3: {mirrorX: true, mirrorY: true},
	4: {mirrorY: true},
	5: {swap: true},
	6: {swap: true, mirrorX: true},
	7: {swap: true, mirrorX: true, mirrorY: true},
	8: {swap: true, mirrorY: true},
}

// orientationOf reads a JPEG's orientation. As in viewers, a damaged tag is ignored.
func orientationOf(data []byte) orientation {
	for s := range segments(data) {
		tiff, isEXIF := bytes.CutPrefix(data[s.start+4:s.end], []byte("Exif\x00\x00"))
		if s.marker != markerEXIF || !isEXIF {
			continue
		}
		if value := orientationTag(tiff); value < len(orientations) {
			return orientations[value]
		}
	}
	return orientation{}
}

func orientationTag(tiff []byte) int {
	const headerSize, entrySize, tag = 8, 12, 0x0112
	if len(tiff) < headerSize {
		return 0
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	directory := order.Uint32(tiff[4:])
	if directory > uint32(len(tiff)-2) {
		return 0
	}
	entries := tiff[directory+2:]
	for i := range min(int(order.Uint16(tiff[directory:])), len(entries)/entrySize) {
		if entry := entries[i*entrySize:]; order.Uint16(entry) == tag {
			return int(order.Uint16(entry[8:]))
		}
	}
	return 0
}

// size converts between the stored and the upright size, either way.
func (o orientation) size(size image.Point) image.Point {
	if o.swap {
		return image.Pt(size.Y, size.X)
	}
	return size
}

func (o orientation) apply(dst, src plane) {
	at, right, down := 0, src.depth, src.stride
	if o.swap {
		right, down = down, right
	}
	if o.mirrorX {
		at, right = at+(dst.width-1)*right, -right
	}
	if o.mirrorY {
		at, down = at+(dst.height-1)*down, -down
	}
	for y := range dst.height {
		row := dst.row(y)
		for channel := range dst.depth {
			for to, from := channel, at+y*down+channel; to < len(row); to, from = to+dst.depth, from+right {
				row[to] = src.pix[from]
			}
		}
	}
}
