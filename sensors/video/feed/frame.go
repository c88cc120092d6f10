package feed

import (
	"context"
	"fmt"
	"image"
	"time"

	"tendril/internal/picture"
)

// Codec says what the bytes of a frame are.
type Codec string

// The codecs. H.264 and H.265 frames are access units in Annex B form, and a
// keyframe among them carries its parameter sets.
const (
	Still Codec = "image" // a file in any format that package picture reads
	MJPEG Codec = "MJPEG"
	YUYV  Codec = "YUYV"
	RGBA  Codec = "RGBA" // opaque, with no padding
	H264  Codec = "H.264"
	H265  Codec = "H.265"
)

// NeedsDecoder reports whether it takes ffmpeg to get at the pixels.
func (c Codec) NeedsDecoder() bool { return c == H264 || c == H265 }

// Frame is one picture, as its source gave it.
type Frame struct {
	Codec Codec
	Data  []byte
	// Width and Height are set only for YUYV and RGBA, whose data does not say.
	Width, Height int
	// Delta marks a frame that cannot be decoded without earlier ones.
	Delta bool
	// Asked is when the source asked for the frame or began to wait for it. Left
	// zero, it marks a frame that is good enough for video but not for a picture.
	Asked time.Time
	// At is when the feed got the frame.
	At time.Time
}

// Image decodes the frame.
func (f Frame) Image(ctx context.Context) (image.Image, error) {
	switch f.Codec {
	case YUYV:
		return unpackYUYV(f.Data, f.Width, f.Height)
	case RGBA:
		return &image.RGBA{Pix: f.Data, Stride: 4 * f.Width, Rect: image.Rect(0, 0, f.Width, f.Height)}, nil
	}
	file, err := f.file(ctx)
	if err != nil {
		return nil, err
	}
	return picture.Decode(file)
}

// Picture makes a JPEG of the frame, as [picture.Fit] does.
func (f Frame) Picture(ctx context.Context, maxWidth int, quality float64) (picture.Picture, error) {
	if f.Codec == YUYV || f.Codec == RGBA {
		img, err := f.Image(ctx)
		if err != nil {
			return picture.Picture{}, err
		}
		return picture.Encode(img, maxWidth, quality)
	}
	file, err := f.file(ctx)
	if err != nil {
		return picture.Picture{}, err
	}
	return picture.Fit(file, maxWidth, quality)
}

func (f Frame) file(ctx context.Context) ([]byte, error) {
	if f.Codec.NeedsDecoder() {
		return decodeKeyframe(ctx, f)
	}
	return f.Data, nil
}

func unpackYUYV(data []byte, width, height int) (image.Image, error) {
	if err := picture.CheckSize(width, height); err != nil {
		return nil, err
	}
	img := image.NewYCbCr(image.Rect(0, 0, width&^1, height), image.YCbCrSubsampleRatio422)
	stride := len(data) / height // a driver may pad its rows
	if stride < 2*width {
		return nil, fmt.Errorf("%w: %d bytes are too few for %dx%d YUYV", picture.ErrCorrupt, len(data), width, height)
	}
	for y := range height {
		row := data[y*stride:]
		for x := range img.CStride {
			pair, i := row[4*x:4*x+4], y*img.CStride+x
			img.Y[2*i], img.Cb[i], img.Y[2*i+1], img.Cr[i] = pair[0], pair[1], pair[2], pair[3]
		}
	}
	picture.ExpandLevels(img)
	return img, nil
}
