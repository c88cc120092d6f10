// Package stage has cameras that film a clock, and a viewer in a real browser
// that reads it. So each picture says that it was decoded whole, and how old it is.
package stage

import (
	"bytes"
	"image"
	"image/jpeg"
	"time"
)

// The clock is a row of bars, one for each of the low bits of the time in
// milliseconds. The lower half is its negative, which a damaged picture is not.
const (
	Width  = 640
	Height = 360
	bits   = 32
)

func stamp(now time.Time) *image.Gray {
	img := image.NewGray(image.Rect(0, 0, Width, Height))
	for i := range img.Pix {
		if set, upper := now.UnixMilli()>>(i%Width*bits/Width)&1 == 1, i < len(img.Pix)/2; set == upper {
			img.Pix[i] = 0xff
		}
	}
	return img
}

func stampJPEG(now time.Time) []byte {
	var file bytes.Buffer
	_ = jpeg.Encode(&file, stamp(now), nil) // a buffer cannot fail
	return file.Bytes()
}

// Read returns the time that a picture shows, or false if it shows no clock.
func Read(img image.Image) (ms uint32, ok bool) {
	size := img.Bounds().Size()
	light := func(bit, quarter int) bool {
		level, _, _, _ := img.At((2*bit+1)*size.X/(2*bits), quarter*size.Y/4).RGBA()
		return level > 0x8000
	}
	for bit := range bits {
		if light(bit, 1) == light(bit, 3) {
			return 0, false
		} else if light(bit, 1) {
			ms |= 1 << bit
		}
	}
	return ms, true
}
