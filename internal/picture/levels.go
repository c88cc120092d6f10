package picture

import "image"

// ExpandLevels converts img in place from video levels, where black is 16 and
// white 235, to the full range that JPEG and [image.YCbCr] assume.
func ExpandLevels(img *image.YCbCr) {
	stretch(img.Y, 16, 235)
	stretch(img.Cb, 16, 240)
	stretch(img.Cr, 16, 240)
}

func stretch(samples []byte, low, high int) {
	var table [256]byte
	for level := range table {
		table[level] = byte(((min(max(level, low), high)-low)*255 + (high-low)/2) / (high - low))
	}
	for i, level := range samples {
		samples[i] = table[level]
	}
}
