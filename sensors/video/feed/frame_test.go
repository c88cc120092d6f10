package feed

import (
	"errors"
	"image/color"
	"testing"

	"tendril/internal/picture"
)

func TestYUYV(t *testing.T) {
	const padding = 0x55
	frame := Frame{Codec: YUYV, Width: 2, Height: 2, Data: []byte{
		16, 128, 235, 128, padding, padding,
		235, 128, 16, 128, padding, padding,
	}}
	img, err := frame.Image(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []uint8{0, 255, 255, 0} {
		if got := img.At(i%2, i/2); got != (color.YCbCr{Y: want, Cb: 128, Cr: 128}) {
			t.Errorf("pixel %d is %v; want the gray %d", i, got, want)
		}
	}
	frame.Data = frame.Data[:7]
	if _, err := frame.Picture(t.Context(), 0, 0); !errors.Is(err, picture.ErrCorrupt) {
		t.Errorf("a short frame gave %v", err)
	}
}
