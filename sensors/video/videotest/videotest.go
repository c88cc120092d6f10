// Package videotest has ffprobe and ffmpeg judge the video that drivers make.
package videotest

import (
	"bytes"
	"encoding/json"
	"image"
	"image/color"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"tendril/internal/peers"
)

// Movie is what a player makes of a file.
type Movie struct {
	Codec, Profile string
	Seconds        float64
	Frames         []image.Image
}

// Play fails unless file is an MP4 with its index first and one stream, all of which decodes.
func Play(t testing.TB, file []byte) Movie {
	t.Helper()
	if index := bytes.Index(file, []byte("moov")); index < 0 || index > bytes.Index(file, []byte("mdat")) {
		t.Fatalf("the %d bytes are not an MP4 file with its index first", len(file))
	}
	path := filepath.Join(t.TempDir(), "clip.mp4")
	if err := os.WriteFile(path, file, 0o600); err != nil {
		t.Fatal(err)
	}
	var probed struct {
		Streams []struct {
			Codec   string `json:"codec_name"`
			Profile string
			Seconds float64 `json:"duration,string"`
		}
	}
	if err := json.Unmarshal(Run(t, "ffprobe", "-show_streams", "-of", "json", path), &probed); err != nil || len(probed.Streams) != 1 {
		t.Fatalf("ffprobe found %+v, %v; want one stream", probed, err)
	}
	movie := Movie{Codec: probed.Streams[0].Codec, Profile: probed.Streams[0].Profile, Seconds: probed.Streams[0].Seconds}
	pictures := bytes.NewReader(Run(t, "ffmpeg", "-xerror", "-i", path, "-vsync", "passthrough", "-c:v", "png", "-f", "image2pipe", "pipe:1"))
	for pictures.Len() > 0 {
		frame, err := png.Decode(pictures)
		if err != nil {
			t.Fatal(err)
		}
		movie.Frames = append(movie.Frames, frame)
	}
	return movie
}

// Run returns the output of ffmpeg or ffprobe, which must succeed.
func Run(t testing.TB, program string, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), peers.Program(t, program), append([]string{"-loglevel", "error"}, args...)...)
	cmd.Stderr = t.Output()
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", program, err)
	}
	return output
}

// Shows reports whether the pixel at a fraction of the width and height is about this colour.
func Shows(img image.Image, x, y float64, want color.RGBA) bool {
	size := img.Bounds().Size()
	got := color.RGBAModel.Convert(img.At(int(x*float64(size.X)), int(y*float64(size.Y)))).(color.RGBA)
	apart := func(a, b uint8) uint8 { return max(a, b) - min(a, b) }
	return max(apart(got.R, want.R), apart(got.G, want.G), apart(got.B, want.B)) <= 10
}
