package picture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"slices"
	"testing"
)

var (
	red   = color.RGBA{255, 0, 0, 255}
	green = color.RGBA{0, 255, 0, 255}
	blue  = color.RGBA{0, 0, 255, 255}
	white = color.RGBA{255, 255, 255, 255}
)

// quarters is red and green above blue and white.
func quarters(width, height int) *image.RGBA {
	img := image.NewRGBA(image.Rect(0, 0, width, height))
	for i, c := range []color.RGBA{red, green, blue, white} {
		draw.Draw(img, image.Rect(i%2*width/2, i/2*height/2, width, height), image.NewUniform(c), image.Point{}, draw.Src)
	}
	return img
}

func asJPEG(img image.Image) []byte {
	var file bytes.Buffer
	_ = jpeg.Encode(&file, img, &jpeg.Options{Quality: 90}) // a buffer cannot fail
	return file.Bytes()
}

func asPNG(img image.Image) []byte {
	var file bytes.Buffer
	_ = png.Encode(&file, img) // a buffer cannot fail
	return file.Bytes()
}

func withOrientation(file []byte, order binary.AppendByteOrder, value uint16) []byte {
	exif := []byte("Exif\x00\x00MM")
	if order == binary.LittleEndian {
		exif = []byte("Exif\x00\x00II")
	}
	exif = order.AppendUint32(order.AppendUint16(exif, 42), 8)
	exif = order.AppendUint16(order.AppendUint16(order.AppendUint16(exif, 1), 0x0112), 3)
	exif = order.AppendUint16(order.AppendUint16(order.AppendUint32(exif, 1), value), 0)
	return slices.Concat(file[:2], []byte{0xff, markerEXIF, 0, byte(len(exif) + 2)}, exif, file[2:])
}

// wantFit checks the size of a fitted picture, and the colour of each quarter.
func wantFit(t *testing.T, file []byte, maxWidth int, size image.Point, colors ...color.RGBA) {
	t.Helper()
	p, err := Fit(file, maxWidth, 0)
	if err != nil {
		t.Fatal(err)
	}
	img, err := jpeg.Decode(bytes.NewReader(p.JPEG))
	if err != nil {
		t.Fatal(err)
	}
	if img.Bounds().Size() != size || image.Pt(p.Width, p.Height) != size {
		t.Fatalf("got %v, said to be %dx%d; want %v", img.Bounds().Size(), p.Width, p.Height, size)
	}
	apart := func(a, b uint8) uint8 { return max(a, b) - min(a, b) }
	for i, want := range colors {
		got := color.RGBAModel.Convert(img.At((1+i%2*2)*size.X/4, (1+i/2*2)*size.Y/4)).(color.RGBA)
		if max(apart(got.R, want.R), apart(got.G, want.G), apart(got.B, want.B)) > 10 {
			t.Errorf("quarter %d is %v; want %v", i, got, want)
		}
	}
}

func TestJPEGIsUntouchedUnlessItMustChange(t *testing.T) {
	file := withOrientation(asJPEG(quarters(200, 100)), binary.BigEndian, 6)
	for _, maxWidth := range []int{0, 100, 5000} {
		p, err := Fit(file, maxWidth, 0)
		if err != nil || !bytes.Equal(p.JPEG, file) || p.Width != 100 || p.Height != 200 {
			t.Errorf("maxWidth %d: got %d of %d bytes, %dx%d, %v", maxWidth, len(p.JPEG), len(file), p.Width, p.Height, err)
		}
	}
	if p, err := Fit(file, 0, 0.1); err != nil || len(p.JPEG) >= len(file) {
		t.Errorf("a low quality gave %d of %d bytes, %v", len(p.JPEG), len(file), err)
	}
}

func TestShrinks(t *testing.T) {
	img := quarters(401, 203)
	wantFit(t, asJPEG(img), 133, image.Pt(133, 67), red, green, blue, white)
	wantFit(t, asPNG(img), 133, image.Pt(133, 67), red, green, blue, white)
	wantFit(t, asPNG(img), 1000, image.Pt(401, 203), red, green, blue, white)
	wantFit(t, asJPEG(quarters(5000, 2)), 1, image.Pt(1, 1))
}

func TestShrinkingAveragesFineDetail(t *testing.T) {
	lines := image.NewGray(image.Rect(0, 0, 512, 512))
	for i := range lines.Pix {
		lines.Pix[i] = byte(i % 2 * 255)
	}
	gray := color.RGBA{128, 128, 128, 255}
	wantFit(t, asJPEG(lines), 64, image.Pt(64, 64), gray, gray, gray, gray)
}

func TestEverySubsamplingShrinks(t *testing.T) {
	for ratio := image.YCbCrSubsampleRatio444; ratio <= image.YCbCrSubsampleRatio410; ratio++ {
		// The JPEG decoder returns such a view of a padded image.
		img := image.NewYCbCr(image.Rect(0, 0, 128, 64), ratio).SubImage(image.Rect(0, 0, 101, 51)).(*image.YCbCr)
		for y := range 51 {
			for x := range 101 {
				img.Y[img.YOffset(x, y)], img.Cb[img.COffset(x, y)], img.Cr[img.COffset(x, y)] = color.RGBToYCbCr(255, 0, 0)
			}
		}
		small := remap(img, image.Pt(90, 45), resample)
		if got, want := small.At(89, 44), img.At(0, 0); got != want {
			t.Errorf("%v: the last pixel is %v; want %v", ratio, got, want)
		}
	}
}

func TestTurnsUpright(t *testing.T) {
	upright := map[uint16][]color.RGBA{
		1: {red, green, blue, white}, 2: {green, red, white, blue}, 3: {white, blue, green, red}, 4: {blue, white, red, green},
		5: {red, blue, green, white}, 6: {blue, red, white, green}, 7: {white, green, blue, red}, 8: {green, white, red, blue},
		99: {red, green, blue, white},
	}
	for value, colors := range upright {
		for _, order := range []binary.AppendByteOrder{binary.BigEndian, binary.LittleEndian} {
			t.Run(fmt.Sprint(value, " ", order), func(t *testing.T) {
				size := image.Pt(80, 40)
				if value >= 5 && value <= 8 {
					size.Y = 160
				}
				wantFit(t, withOrientation(asJPEG(quarters(200, 100)), order, value), 80, size, colors...)
			})
		}
	}
}

func TestTransparencyIsWhite(t *testing.T) {
	img := image.NewNRGBA(image.Rect(0, 0, 64, 64))
	draw.Draw(img, image.Rect(0, 0, 32, 32), image.NewUniform(color.NRGBA{R: 255, A: 128}), image.Point{}, draw.Src)
	wantFit(t, asPNG(img), 0, image.Pt(64, 64), color.RGBA{255, 127, 127, 255}, white, white, white)
}

func TestAddsMissingHuffmanTables(t *testing.T) {
	whole := asJPEG(quarters(64, 64))
	frame := bytes.Replace(whole, standardTables(), nil, 1)
	if _, err := jpeg.Decode(bytes.NewReader(frame)); err == nil {
		t.Fatal("the frame still has its tables")
	}
	if p, err := Fit(frame, 0, 0); err != nil || !bytes.Equal(p.JPEG, whole) {
		t.Errorf("got %d bytes, %v; want the %d of the whole file", len(p.JPEG), err, len(whole))
	}
}

func TestRefusesBadInput(t *testing.T) {
	good := asJPEG(photo(320, 240))
	huge := bytes.Replace(good, []byte{8, 0, 240, 1, 64}, []byte{8, 0xea, 0x60, 0xea, 0x60}, 1) // 60000 a side
	for name, c := range map[string]struct {
		file []byte
		want error
	}{
		"empty":           {nil, ErrFormat},
		"text":            {[]byte("<html>Please log in</html>"), ErrFormat},
		"hole":            {slices.Concat(good[:len(good)/3], good[len(good)*2/3:]), ErrCorrupt},
		"too many pixels": {huge, ErrTooLarge},
		"too wide":        {asPNG(image.NewGray(image.Rect(0, 0, 70_000, 1))), ErrTooLarge},
		"too many bytes":  {slices.Concat(good, make([]byte, MaxBytes)), ErrTooLarge},
	} {
		if p, err := Fit(c.file, 0, 0); !errors.Is(err, c.want) || p.JPEG != nil {
			t.Errorf("%s: got %d bytes, %v; want %v", name, len(p.JPEG), err, c.want)
		}
	}
	for _, file := range [][]byte{asJPEG(quarters(32, 32)), asPNG(quarters(32, 32))} {
		for length := range file {
			if _, err := Fit(file[:length], 0, 0); err == nil {
				t.Fatalf("the first %d of %d bytes passed for a picture", length, len(file))
			}
		}
	}
}

func FuzzFit(f *testing.F) {
	f.Add(withOrientation(asJPEG(quarters(17, 9)), binary.LittleEndian, 7), 5)
	f.Add(asPNG(quarters(9, 17)), 0)
	f.Fuzz(func(t *testing.T, file []byte, maxWidth int) {
		p, err := Fit(file, maxWidth, 0)
		if err != nil {
			return
		}
		if _, err := jpeg.Decode(bytes.NewReader(p.JPEG)); err != nil || maxWidth > 0 && p.Width > maxWidth {
			t.Errorf("got a picture %d across: %v", p.Width, err)
		}
	})
}

// photo has gradients and grain, so that it compresses about as a camera's picture does.
func photo(width, height int) *image.RGBA {
	img, random := image.NewRGBA(image.Rect(0, 0, width, height)), rand.New(rand.NewPCG(1, 2))
	for y := range height {
		for x := range width {
			grain := random.IntN(12)
			img.SetRGBA(x, y, color.RGBA{byte(x*240/width + grain), byte(y*240/height + grain), byte((x^y)&0x60 + grain), 255})
		}
	}
	return img
}

func BenchmarkFit(b *testing.B) {
	for _, size := range []image.Point{{1920, 1080}, {3840, 2160}} {
		file := asJPEG(photo(size.X, size.Y))
		for _, maxWidth := range []int{0, 1280, 640} {
			b.Run(fmt.Sprintf("%dp/maxWidth=%d", size.Y, maxWidth), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if _, err := Fit(file, maxWidth, 0); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
