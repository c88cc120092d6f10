// Package dump reads what Android's own tools print.
package dump

import (
	"errors"
	"image"
	"strconv"

	"tendril/internal/lazy"
	"tendril/sensors/frame"
)

var (
	logicalLine = lazy.Regexp(`mOverrideDisplayInfo=DisplayInfo\{.*?\breal (\d+) x (\d+),.*?, rotation ([0-3]).*`)
	uniqueID    = lazy.Regexp(`uniqueId "([^"]*)"`)
	panelLine   = lazy.Regexp(`DisplayDeviceInfo\{".*?": uniqueId="([^"]*)", (\d+) x (\d+),(.*)`)
	cutoutRects = lazy.Regexp(`cutout DisplayCutout\{.*? boundingRect=([^}]*)`)
	rect        = lazy.Regexp(`Rect\((-?\d+), (-?\d+) - (-?\d+), (-?\d+)\)`)
)

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // a pattern has vouched for them
	return n
}

// Display is the main screen, as it is turned now.
type Display struct {
	frame.Screen
	Cutouts []image.Rectangle
}

// Natural is the screen's size when it is not turned.
func (d Display) Natural() image.Point {
	if d.Rotation%180 != 0 {
		return image.Pt(d.Size.Y, d.Size.X)
	}
	return d.Size
}

// ParseDisplay reads `dumpsys display`. Its first logical display is what apps and
// input see; the cutouts belong to the panel behind it, unturned and unscaled.
func ParseDisplay(text string) (d Display, err error) {
	logical := logicalLine().FindStringSubmatch(text)
	if logical == nil || number(logical[1]) == 0 || number(logical[2]) == 0 {
		return d, errors.New("dumpsys display does not give the screen's size and rotation")
	}
	d.Size, d.Rotation = image.Pt(number(logical[1]), number(logical[2])), 90*number(logical[3])
	id := uniqueID().FindStringSubmatch(logical[0])
	for _, panel := range panelLine().FindAllStringSubmatch(text, -1) {
		size := image.Pt(number(panel[2]), number(panel[3]))
		if id != nil && panel[1] != id[1] || size.X == 0 || size.Y == 0 {
			continue
		}
		if cutout := cutoutRects().FindStringSubmatch(panel[4]); cutout != nil {
			for _, r := range rect().FindAllStringSubmatch(cutout[1], -1) {
				if box := (image.Rectangle{Min: d.place(r[1], r[2], size), Max: d.place(r[3], r[4], size)}).Canon(); !box.Empty() {
					d.Cutouts = append(d.Cutouts, box)
				}
			}
		}
		break
	}
	return d, nil
}

// place moves a point of the panel to where it is on the screen.
func (d Display) place(x, y string, panel image.Point) image.Point {
	natural := d.Natural()
	p := image.Pt(number(x)*natural.X/panel.X, number(y)*natural.Y/panel.Y)
	switch d.Rotation {
	case 90: // the top of the phone is on the left
		return image.Pt(p.Y, natural.X-p.X)
	case 180:
		return natural.Sub(p)
	case 270:
		return image.Pt(natural.Y-p.Y, p.X)
	}
	return p
}
