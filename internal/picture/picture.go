// Package picture checks, decodes and shrinks pictures. Its input may come from
// anywhere: sizes are checked before anything is decoded, and a picture that is
// cut short or damaged is an error.
package picture

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	_ "image/png" // registers the format
	"math"
)

const (
	// MaxBytes is the size of the largest file.
	MaxBytes = 32 << 20
	// MaxPixels is the area of the largest picture. It has room for 8K.
	MaxPixels = 40_000_000
	// DefaultQuality is used where a picture is encoded and no quality is given.
	DefaultQuality = 0.85

	maxSide = math.MaxUint16 // the most that a JPEG can say
)

// Errors about the input wrap one of these.
var (
	ErrTooLarge = errors.New("the picture is too large")
	ErrFormat   = errors.New("not a picture in a known format")
	ErrCorrupt  = errors.New("the picture is truncated or corrupt")
)

// Damaged reports whether err says that the bytes were no picture, as opposed to
// one that is too large. The next frame of the same source may well be whole.
func Damaged(err error) bool { return errors.Is(err, ErrCorrupt) || errors.Is(err, ErrFormat) }

// Picture is a JPEG file that is known to decode.
type Picture struct {
	JPEG []byte
	// Width and Height are as a viewer shows it, after any EXIF orientation.
	Width, Height int
}

// Fit turns a picture file into a JPEG at most maxWidth across, with a quality
// from 0 to 1. Zero means no limit and [DefaultQuality].
//
// A JPEG that is narrow enough comes back untouched unless a quality is given,
// and then shares its memory with data. Anything else is turned upright, laid
// on white and encoded without its metadata.
func Fit(data []byte, maxWidth int, quality float64) (Picture, error) {
	data = WithHuffmanTables(data)
	img, err := Decode(data)
	if err != nil {
		return Picture{}, err
	}
	turn := orientationOf(data)
	size := turn.size(img.Bounds().Size())
	if isJPEG(data) && quality == 0 && narrow(size, maxWidth) == size {
		return Picture{JPEG: data, Width: size.X, Height: size.Y}, nil
	}
	return encode(img, turn, maxWidth, quality)
}

// Encode is [Fit] for a picture that is already decoded.
func Encode(img image.Image, maxWidth int, quality float64) (Picture, error) {
	return encode(img, orientation{}, maxWidth, quality)
}

// Shrink scales img down to at most maxWidth across. Zero means no limit.
func Shrink(img image.Image, maxWidth int) image.Image {
	if size := narrow(img.Bounds().Size(), maxWidth); size != img.Bounds().Size() {
		return remap(flatten(img), size, resample)
	}
	return img
}

// Decode returns the pixels of a picture file as they are stored, or the first
// frame of an animation.
func Decode(data []byte) (image.Image, error) {
	if len(data) > MaxBytes {
		return nil, errTooManyBytes
	}
	data = WithHuffmanTables(data)
	header, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return nil, explain(err)
	}
	if err := CheckSize(header.Width, header.Height); err != nil {
		return nil, err
	}
	img, format, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, explain(err)
	}
	if img.Bounds().Empty() {
		return nil, errNoPixels
	}
	if format == "webp" { // its lossy kind is a video frame
		switch img := img.(type) {
		case *image.YCbCr:
			ExpandLevels(img)
		case *image.NYCbCrA:
			ExpandLevels(&img.YCbCr)
		}
	}
	return img, nil
}

var errNoPixels = fmt.Errorf("%w: it has no pixels", ErrCorrupt)

// CheckSize reports whether a picture of this size is within the limits.
func CheckSize(width, height int) error {
	switch {
	case min(width, height) <= 0:
		return errNoPixels
	case max(width, height) > maxSide || width > MaxPixels/height:
		return fmt.Errorf("%w: it is %dx%d, and the limit is %d megapixels and %d pixels a side",
			ErrTooLarge, width, height, MaxPixels/1_000_000, maxSide)
	default:
		return nil
	}
}

func explain(err error) error {
	if errors.Is(err, image.ErrFormat) {
		return fmt.Errorf("%w (%s)", ErrFormat, formats)
	}
	if _, rare := errors.AsType[jpeg.UnsupportedError](err); rare {
		return fmt.Errorf("%w: %w", ErrFormat, err)
	}
	return fmt.Errorf("%w: %w", ErrCorrupt, err)
}

func encode(img image.Image, turn orientation, maxWidth int, quality float64) (Picture, error) {
	img = flatten(img)
	size := narrow(turn.size(img.Bounds().Size()), maxWidth)
	if turn != (orientation{}) {
		// Shrinking first leaves fewer pixels to turn.
		img = remap(remap(img, turn.size(size), resample), size, turn.apply)
	} else if size != img.Bounds().Size() {
		img = remap(img, size, resample)
	}
	var out bytes.Buffer
	percent := int(math.Round(100 * cmp.Or(quality, DefaultQuality)))
	if err := jpeg.Encode(&out, img, &jpeg.Options{Quality: percent}); err != nil {
		return Picture{}, err
	}
	return Picture{JPEG: out.Bytes(), Width: size.X, Height: size.Y}, nil
}

// narrow scales size down to maxWidth, keeping its shape.
func narrow(size image.Point, maxWidth int) image.Point {
	if maxWidth <= 0 || size.X <= maxWidth {
		return size
	}
	return image.Pt(maxWidth, max(1, (size.Y*maxWidth+size.X/2)/size.X))
}
