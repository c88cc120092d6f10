package picture

import (
	"image"
	"image/draw"
)

// plane is a grid of samples. Working on planes lets a JPEG be shrunk and turned
// as it was decoded, with no trip through RGB.
type plane struct {
	pix           []byte
	stride        int
	width, height int
	depth         int // bytes per pixel
}

func (p plane) row(y int) []byte { return p.pix[y*p.stride:][:p.width*p.depth] }

// flatten returns an opaque image of one of the three types that planes knows.
func flatten(img image.Image) image.Image {
	switch img := img.(type) {
	case *image.YCbCr, *image.Gray:
		return img
	case *image.RGBA:
		if img.Opaque() {
			return img
		}
	}
	flat := image.NewRGBA(img.Bounds())
	draw.Draw(flat, flat.Rect, image.White, image.Point{}, draw.Src)
	draw.Draw(flat, flat.Rect, img, flat.Rect.Min, draw.Over)
	return flat
}

func planes(flat image.Image) []plane {
	r := flat.Bounds()
	switch img := flat.(type) {
	case *image.YCbCr:
		last := img.COffset(r.Max.X-1, r.Max.Y-1)
		width, height := last%img.CStride+1, last/img.CStride+1
		return []plane{
			{img.Y, img.YStride, r.Dx(), r.Dy(), 1},
			{img.Cb, img.CStride, width, height, 1},
			{img.Cr, img.CStride, width, height, 1},
		}
	case *image.Gray:
		return []plane{{img.Pix, img.Stride, r.Dx(), r.Dy(), 1}}
	default:
		rgba := img.(*image.RGBA)
		return []plane{{rgba.Pix, rgba.Stride, r.Dx(), r.Dy(), 4}}
	}
}

// remap makes an image of flat's type and the given size, one plane at a time.
func remap(flat image.Image, size image.Point, fill func(dst, src plane)) image.Image {
	var out image.Image
	switch r := (image.Rectangle{Max: size}); flat.(type) {
	case *image.YCbCr:
		out = image.NewYCbCr(r, image.YCbCrSubsampleRatio420) // as the encoder stores it
	case *image.Gray:
		out = image.NewGray(r)
	default:
		out = image.NewRGBA(r)
	}
	from := planes(flat)
	for i, to := range planes(out) {
		fill(to, from[i])
	}
	return out
}

// Brightness divides img into a grid and returns the mean brightness of each cell.
func Brightness(img image.Image, columns, rows int) *image.Gray {
	small := remap(flatten(img), image.Pt(columns, rows), resample)
	gray := image.NewGray(small.Bounds())
	draw.Draw(gray, gray.Rect, small, image.Point{}, draw.Src)
	return gray
}
