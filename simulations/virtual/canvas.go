package virtual

import (
	"image"
	"image/color"
	"math"
	"math/cmplx"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gobold"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
	"golang.org/x/image/vector"
)

// point is x + yi, with y downwards. Multiplying by one turns and scales.
type point = complex128

// ink is a colour, as 0xRRGGBBAA.
type ink uint32

// RGBA implements [color.Color].
func (i ink) RGBA() (r, g, b, a uint32) {
	return color.NRGBA{R: uint8(i >> 24), G: uint8(i >> 16), B: uint8(i >> 8), A: uint8(i)}.RGBA()
}

type canvas struct {
	*image.RGBA
	path vector.Rasterizer
}

func (c *canvas) polygon(fill ink, corners ...point) {
	// Rasterising only the shape's own box is many times faster.
	var box image.Rectangle
	for _, p := range corners {
		x, y := int(real(p)), int(imag(p))
		box = box.Union(image.Rect(x, y, x+1, y+1))
	}
	box = box.Intersect(c.Rect)
	c.path.Reset(box.Dx(), box.Dy())
	pen := c.path.MoveTo
	for _, p := range corners {
		pen(float32(real(p))-float32(box.Min.X), float32(imag(p))-float32(box.Min.Y))
		pen = c.path.LineTo
	}
	c.path.ClosePath()
	c.path.Draw(c.RGBA, box, image.NewUniform(fill), image.Point{})
}

func (c *canvas) box(fill ink, from, to point) {
	c.polygon(fill, from, complex(real(to), imag(from)), to, complex(real(from), imag(to)))
}

// oval reaches from centre by axis, and across that by fatness times as much.
func (c *canvas) oval(fill ink, centre, axis point, fatness float64) {
	rim := make([]point, 48)
	for i := range rim {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(len(rim)))
		rim[i] = centre + axis*complex(cos, fatness*sin)
	}
	c.polygon(fill, rim...)
}

func (c *canvas) disc(fill ink, centre point, radius float64) {
	c.oval(fill, centre, complex(radius, 0), 1)
}

// line joins the points, with round ends.
func (c *canvas) line(fill ink, width float64, points ...point) {
	for i, to := range points {
		c.disc(fill, to, width/2)
		if i > 0 {
			from := points[i-1]
			side := cmplx.Rect(width/2, cmplx.Phase(to-from)+math.Pi/2)
			c.polygon(fill, from+side, to+side, to-side, from-side)
		}
	}
}

// text centres a line of text on a point of its baseline.
func (c *canvas) text(fill ink, size float64, at point, text string) {
	bold, _ := opentype.Parse(gobold.TTF) // neither can fail with a font that is compiled in
	face, _ := opentype.NewFace(bold, &opentype.FaceOptions{Size: size, DPI: 72})
	pen := font.Drawer{Dst: c.RGBA, Src: image.NewUniform(fill), Face: face, Dot: fixed.P(int(real(at)), int(imag(at)))}
	pen.Dot.X -= pen.MeasureString(text) / 2
	pen.DrawString(text)
}
