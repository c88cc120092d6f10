//go:build !lean

package picture

import (
	"bytes"
	"errors"
	"image"
	"image/gif"
	"os"
	"testing"

	"golang.org/x/image/bmp"
)

func TestRareFormats(t *testing.T) {
	var asGIF, asBMP bytes.Buffer
	// Made by: ffmpeg -f lavfi -i color=red:s=64x32,drawbox=32:0:32:32:white:fill -frames:v 1 -q:v 90
	asWebP, err := os.ReadFile("testdata/red-white.webp")
	if err := errors.Join(err, gif.Encode(&asGIF, quarters(128, 64), nil), bmp.Encode(&asBMP, quarters(128, 64))); err != nil {
		t.Fatal(err)
	}
	wantFit(t, asGIF.Bytes(), 64, image.Pt(64, 32), red, green, blue, white)
	wantFit(t, asBMP.Bytes(), 64, image.Pt(64, 32), red, green, blue, white)
	wantFit(t, asWebP, 0, image.Pt(64, 32), red, white, red, white)
}
