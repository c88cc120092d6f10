package feed

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func newTap(t *testing.T, f *Feed, opts TapOptions) *Tap {
	t.Helper()
	tap, err := f.Tap(opts)
	if err != nil {
		t.Fatal(err)
	}
	return tap
}

func wantTapped(t *testing.T, tap *Tap, numbers ...byte) {
	t.Helper()
	var got []byte
	for range numbers {
		frame, err := tap.Next(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, frame.Data[0])
	}
	if !slices.Equal(got, numbers) {
		t.Errorf("got the frames %v; want %v", got, numbers)
	}
}

func TestTapsStartAndResumeAtKeyframes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cam, f := newFakeCamera(t)
		first := newTap(t, f, TapOptions{})
		wantTapped(t, first, 0, 1, 2)
		slow, recorder := newTap(t, f, TapOptions{}), newTap(t, f, TapOptions{Keep: true})
		wantTapped(t, first, 3, 4, 5, 6, 7, 8, 9, 10, 11)
		wantTapped(t, slow, 10, 11, 12)
		wantTapped(t, recorder, 5, 6, 7, 8, 9, 10)

		if f.latest.KeyWanted() {
			t.Error("a keyframe is wanted, though every tap has had one")
		}
		first.Resync()
		if !f.latest.KeyWanted() {
			t.Error("a tap that lost its place asks for no keyframe")
		}
		wantTapped(t, first, 15)

		first.Close()
		slow.Close()
		time.Sleep(2 * Patience)
		if cam.starts.Load() != 1 || cam.running.Load() != 1 {
			t.Errorf("with one tap left: %d starts, %d running", cam.starts.Load(), cam.running.Load())
		}
		synctest.Wait()
		if held := len(recorder.frames); held != maxKeptFrames {
			t.Errorf("a tap that nobody reads holds %d frames", held)
		}
		recorder.Close()
		time.Sleep(Linger + 2*time.Second)
		if cam.running.Load() != 0 {
			t.Error("the capture outlived its taps")
		}
	})
}

func TestATapLearnsThatItsSourceFroze(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cam, f := newFakeCamera(t)
		tap := newTap(t, f, TapOptions{})
		wantTapped(t, tap, 0)
		cam.frozen.Store(true)
		if _, err := tap.Next(t.Context()); !errors.Is(err, errSilent) {
			t.Errorf("got %v", err)
		}
	})
}

func TestTheKeenestTapPacesASourceThatFetches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := New(func(ctx context.Context, sink Sink) error {
			for n := byte(0); sink.Wanted() == nil; n++ {
				sink.Send(Frame{Data: []byte{n}})
			}
			return ctx.Err()
		})
		defer f.Close()
		lazy := newTap(t, f, TapOptions{Every: time.Second})
		wantTapped(t, lazy, 0)
		keen := newTap(t, f, TapOptions{Every: 100 * time.Millisecond})
		time.Sleep(1050 * time.Millisecond)
		keen.Close()
		wantTapped(t, lazy, 10)
		time.Sleep(3 * time.Second)
		wantTapped(t, lazy, 13)
	})
}
