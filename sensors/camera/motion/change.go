package motion

import (
	"image"
	"slices"

	"tendril/internal/picture"
)

const (
	// Pictures are compared as a grid of mean brightness, which evens out sensor noise.
	columns, rows = 64, 48
	// tolerance is how far a cell may stray, out of 255, and count as unchanged.
	tolerance = 15
	// Cells beyond these levels may be clipped, and so say little about the light.
	black, white = 8, 247
)

// grid is the brightness of each cell of a picture.
type grid []byte

func gridOf(img image.Image) grid { return picture.Brightness(img, columns, rows).Pix }

func (g grid) total() (sum int) {
	for _, level := range g {
		sum += int(level)
	}
	return sum
}

// change is the percentage of cells whose difference a change of light over
// the whole picture does not explain.
func change(a, b grid) float64 {
	// The dimmer picture follows from the brighter, but not the other way round:
	// a dark room says nothing of how it looks when lit.
	bright, dim := a, b
	if bright.total() < dim.total() {
		bright, dim = b, a
	}
	gain, offset, rough := lighting(bright, dim)
	if rough && offset > tolerance {
		return 0 // the camera was dazzled or left in the dark, and has nothing to compare
	}
	changed := 0
	for i, level := range bright {
		// Lamps and exposure scale levels, a brightness control shifts them, and
		// a camera's tone curve lands in between.
		scaled, shifted, seen := float64(level)*gain, float64(level)-offset, float64(dim[i])
		tooDark := seen < min(scaled, shifted)-tolerance
		tooBright := seen > max(scaled, shifted)+tolerance && level < white
		if tooDark || tooBright {
			changed++
		}
	}
	return 100 * float64(changed) / float64(len(bright))
}

// lighting estimates how the light differs. It takes medians, which something
// moving through the picture does not sway. If too many cells are clipped to be
// left out, the estimate is rough.
func lighting(bright, dim grid) (gain, offset float64, rough bool) {
	var gains, offsets []float64
	for _, rough = range []bool{false, true} {
		gains, offsets = gains[:0], offsets[:0]
		for i, level := range bright {
			if rough || level < white && dim[i] > black {
				gains = append(gains, (float64(dim[i])+1)/(float64(level)+1))
				offsets = append(offsets, float64(level)-float64(dim[i]))
			}
		}
		if len(gains) >= len(bright)/4 {
			break
		}
	}
	return median(gains), median(offsets), rough
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}
