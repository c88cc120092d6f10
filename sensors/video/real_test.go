//go:build real

package video

import (
	"bytes"
	"context"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tendril/nodeproto"
	"tendril/sensors/video/feed"
	"tendril/sensors/video/videotest"
)

var red, blue = color.RGBA{255, 0, 0, 255}, color.RGBA{0, 0, 255, 255}

// filmed gives the frames in turn, over and over.
func filmed(t *testing.T, frames ...feed.Frame) *Video {
	v := New(func(ctx context.Context, sink feed.Sink) error {
		for i := 0; sink.Wanted() == nil; i++ {
			sink.Send(frames[i%len(frames)])
		}
		return ctx.Err()
	}, 200)
	t.Cleanup(func() { _ = v.Close() })
	return v
}

// plain is a picture of one colour, of a size that H.264 cannot take as it is.
func plain(c color.RGBA) feed.Frame {
	return feed.Frame{Codec: feed.RGBA, Width: 301, Height: 151, Data: bytes.Repeat([]byte{c.R, c.G, c.B, c.A}, 301*151)}
}

func TestRealClipsOfEveryKindOfFrame(t *testing.T) {
	file := func(c color.RGBA) feed.Frame {
		var file bytes.Buffer
		img, err := plain(c).Image(t.Context())
		if err != nil || png.Encode(&file, img) != nil {
			t.Fatal("cannot make a PNG")
		}
		return feed.Frame{Codec: feed.Still, Data: file.Bytes()}
	}
	padded := func(y, u, v byte) feed.Frame {
		row := append(bytes.Repeat([]byte{y, u, y, v}, 150), make([]byte, 40)...)
		return feed.Frame{Codec: feed.YUYV, Width: 300, Height: 150, Data: bytes.Repeat(row, 150)}
	}
	for name, frames := range map[string][]feed.Frame{
		"RGBA":                   {plain(red), plain(blue)},
		"padded YUYV":            {padded(81, 90, 240), padded(41, 240, 110)},
		"files, one of them bad": {file(red), file(blue), {Codec: feed.Still, Data: []byte("torn")}},
	} {
		t.Run(name, func(t *testing.T) {
			reply, err := filmed(t, frames...).Clip(t.Context(), nodeproto.ClipArgs{DurationMs: 1000, IncludeAudio: true}, 10)
			if err != nil || reply.Data != (clip{Format: "mp4", DurationMs: 1000}) {
				t.Fatalf("got %+v, %v", reply.Data, err)
			}
			movie, seen := videotest.Play(t, reply.Media), map[color.RGBA]int{}
			for _, frame := range movie.Frames {
				for _, c := range []color.RGBA{red, blue} {
					if frame.Bounds().Size() == image.Pt(200, 100) && videotest.Shows(frame, 0.9, 0.9, c) {
						seen[c]++
					}
				}
			}
			if movie.Codec != "h264" || movie.Seconds != 1 || seen[red] == 0 || seen[blue] == 0 || seen[red]+seen[blue] != 10 {
				t.Errorf("%v s of %s at %v, with the colours %v in %d frames", movie.Seconds, movie.Codec, movie.Frames[0].Bounds(), seen, len(movie.Frames))
			}
		})
	}
}

func TestRealClipsThatEndEarly(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	resized := feed.Frame{Codec: feed.RGBA, Width: 2, Height: 2, Data: make([]byte, 16)}
	if _, err := filmed(t, plain(red), resized).Clip(t.Context(), nodeproto.ClipArgs{}, 10); err == nil || !strings.Contains(err.Error(), "changed its size") {
		t.Errorf("a change of size gave %v", err)
	}
	ctx, cancel := context.WithTimeoutCause(t.Context(), 300*time.Millisecond, nodeproto.ErrHalted)
	defer cancel()
	if reply, err := filmed(t, plain(red)).Clip(ctx, nodeproto.ClipArgs{DurationMs: 60_000}, 10); !nodeproto.Is(err, nodeproto.CodeHalted) || reply.Media != nil {
		t.Errorf("a halt gave %d bytes, %v", len(reply.Media), err)
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("%v stayed behind", left)
	}

	// Zeros may trail any unit of H.264.
	key := videotest.Run(t, "ffmpeg", "-f", "lavfi", "-i", "color=red", "-frames:v", "1", "-f", "h264", "pipe:1")
	reply, err := filmed(t, feed.Frame{Codec: feed.H264, Data: append(key, make([]byte, 4<<20)...)}).Clip(t.Context(), nodeproto.ClipArgs{DurationMs: 60_000}, 10)
	if err != nil || reply.Data.(clip).DurationMs == 60_000 || len(videotest.Play(t, reply.Media).Frames) != 11 {
		t.Errorf("H.264 over the limit gave %+v, %v", reply.Data, err)
	}
}

func openRendition(t *testing.T, v *Video) (*feed.Tap, feed.Frame) {
	t.Helper()
	tap, first, err := v.renditions.Open(t.Context(), []nodeproto.LiveFormat{nodeproto.LiveH264, nodeproto.LiveJPEG})
	if err != nil {
		t.Fatal(err)
	}
	return tap, first
}

// wrapFFmpeg puts a shell script ahead of ffmpeg on the PATH.
func wrapFFmpeg(t *testing.T, script string) {
	t.Helper()
	bin := t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, "ffmpeg"), []byte("#!/bin/sh\nPATH=${PATH#*:}\n"+script+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
}

func TestRealEncoderMakesAKeyframeOnlyForANewViewer(t *testing.T) {
	wrapFFmpeg(t, `sleep 0.4; exec ffmpeg "$@"`) // it starts as slowly as on a small board
	v := filmed(t, plain(red))                   // at rest, its next keyframe is over a minute away
	first, _ := openRendition(t, v)
	for range 2 {
		if frame, err := first.Next(t.Context()); err != nil || !frame.Delta {
			t.Fatalf("a keyframe came unasked, or the error %v", err)
		}
	}
	_, key := openRendition(t, v)
	if img, err := key.Image(t.Context()); key.Codec != feed.H264 || err != nil || !videotest.Shows(img, 0.5, 0.5, red) {
		t.Errorf("the second viewer's first frame is %s, and not red (%v)", key.Codec, err)
	}
}

func TestRealFFmpegWithoutH264LeavesJPEG(t *testing.T) {
	wrapFFmpeg(t, `echo "Unknown encoder 'libx264'" >&2; exit 1`)
	v := filmed(t, plain(red))
	if _, first := openRendition(t, v); first.Codec != feed.MJPEG {
		t.Errorf("the video is %s", first.Codec)
	}
	if _, err := v.Clip(t.Context(), nodeproto.ClipArgs{}, 10); err == nil || !strings.Contains(err.Error(), "Unknown encoder") {
		t.Errorf("a clip gave %v", err)
	}
}
