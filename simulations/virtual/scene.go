package virtual

import (
	"fmt"
	"image"
	"math"
	"math/cmplx"
)

const (
	white  ink = 0xffffffff
	slate  ink = 0x2f3e4eff
	steel  ink = 0x8796a5ff
	red    ink = 0xd93a2fff
	yellow ink = 0xffd84aff
	breeze ink = 0x3d9be0ff
)

// paint draws what the camera sees. The caption repeats it in words, which small
// models read more surely than a drawing.
func paint(s state) image.Image {
	c := &canvas{RGBA: image.NewRGBA(image.Rect(0, 0, 640, 480))}
	c.garden()
	c.glasshouse(s.on[vent])
	for x := 220.0; x <= 420; x += 100 {
		c.tomatoPlant(complex(x, 408))
	}
	c.lamp(320+175i, s.on[lamp])
	c.fan(130+250i, s.on[fan])
	c.thermometer(510+330i, s.celsius)

	c.box(red, 12+12i, 152+48i)
	c.text(white, 26, 82+40i, "VIRTUAL")
	word := func(f fitting, on, off string) string {
		if s.on[f] {
			return on
		}
		return off
	}
	c.box(slate, 438i, 640+480i)
	c.text(white, 22, 320+467i, fmt.Sprintf("%.1f °C     fan %s     lamp %s     vent %s",
		s.celsius, word(fan, "ON", "OFF"), word(lamp, "ON", "OFF"), word(vent, "OPEN", "SHUT")))
	return c.RGBA
}

func (c *canvas) garden() {
	c.box(0x9fd4f5ff, 0, 640+480i)
	c.disc(0xfff3b080, 580+58i, 48)
	c.disc(yellow, 580+58i, 34)
	for _, puff := range []point{60 + 112i, 92 + 98i, 122 + 112i} {
		c.oval(white, puff, 34, 0.6)
	}
	c.oval(0x93c97cff, 90+400i, 300, 0.33)
	c.oval(0x7dbb68ff, 580+410i, 320, 0.36)
	c.box(0x62a552ff, 385i, 640+480i)
}

func (c *canvas) glasshouse(ventOpen bool) {
	const ridge, slope = 320 + 75i, 125 + 55i
	outline := []point{70 + 415i, 70 + 185i, ridge, ridge + 2*slope, 570 + 415i}
	c.polygon(0xeafaf7b8, outline...)
	c.box(0x8a6444ff, 70+392i, 570+415i)
	for x := 170.0; x < 570; x += 100 {
		c.line(white, 2, complex(x, 390), ridge+complex(x-320, math.Abs(x-320)*imag(slope)/real(slope)))
	}
	c.line(white, 2, 70+185i, 570+185i)
	c.line(white, 7, append(outline, outline[0])...)
	pane := point(slope)
	if ventOpen {
		c.line(0x9fd4f5ff, 9, ridge+slope/10, ridge+slope)
		pane *= cmplx.Rect(1, -0.65)
		c.line(steel, 3, ridge+slope, ridge+pane*0.8)
	}
	c.line(0x3f7f8cff, 8, ridge, ridge+pane)
}

func (c *canvas) tomatoPlant(base point) {
	c.line(0x2e7031ff, 5, base-40i, base-135i)
	for i, height := range []point{-68i, -95i, -122i} {
		leaf := cmplx.Rect(22-3*float64(i), -0.45)
		c.oval(0x3f9b45ff, base+height+leaf, leaf, 0.42)
		c.oval(0x55b055ff, base+height-cmplx.Conj(leaf), cmplx.Conj(leaf), 0.42)
	}
	c.oval(0x55b055ff, base-143i, 13i, 0.5)
	for _, fruit := range []point{-13 - 60i, 14 - 86i, -12 - 112i} {
		c.disc(red, base+fruit, 8)
		c.disc(0xffffff90, base+fruit-3-3i, 2)
	}
	c.polygon(0xc8683cff, base-19, base+19, base+26-38i, base-26-38i)
	c.box(0xb0552eff, base-30-46i, base+30-35i)
}

func (c *canvas) lamp(bulb point, on bool) {
	glow := steel
	if on {
		glow = yellow
		c.polygon(0xffe45c66, bulb-36, bulb+36, bulb+165+217i, bulb-165+217i)
		c.disc(0xffe45c90, bulb, 26)
	}
	c.line(slate, 3, bulb-96i, bulb-25i)
	c.disc(glow, bulb, 14)
	c.polygon(slate, bulb-40, bulb+40, bulb+13-28i, bulb-13-28i)
}

func (c *canvas) fan(hub point, on bool) {
	c.line(slate, 7, hub, hub+150i)
	c.line(slate, 8, hub-24+152i, hub+24+152i)
	c.disc(slate, hub, 44)
	c.disc(white, hub, 40)
	blades := steel
	if on {
		blades = breeze
		c.disc(0x3d9be055, hub, 38)
		for _, start := range []point{50 - 26i, 56 - 4i, 50 + 18i} {
			var gust []point
			for x := 0.0; x < 75; x += 3 {
				gust = append(gust, hub+start+complex(x, 4*math.Sin(x/8)))
			}
			c.line(breeze, 3, gust...)
		}
	}
	for i := range 3 {
		blade := cmplx.Rect(19, 2*math.Pi*float64(i)/3-math.Pi/2)
		c.oval(blades, hub+blade, blade, 0.58)
	}
	c.disc(slate, hub, 7)
}

func (c *canvas) thermometer(bulb point, celsius float64) {
	height := func(celsius float64) point { return complex(0, -3*(celsius-5)) }
	c.line(slate, 22, bulb, bulb+height(42))
	c.disc(slate, bulb, 18)
	c.line(white, 16, bulb, bulb+height(42))
	c.disc(white, bulb, 15)
	c.line(red, 8, bulb, bulb+height(celsius))
	c.disc(red, bulb, 11)
	for mark := 20.0; mark <= 40; mark += 10 {
		c.line(slate, 2, bulb+height(mark)+10, bulb+height(mark)+17)
		c.text(slate, 14, bulb+height(mark)+30+5i, fmt.Sprint(mark))
	}
}
