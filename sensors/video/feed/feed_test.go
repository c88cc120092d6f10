package feed

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"tendril/nodeproto"
)

// fakeCamera streams ten numbered frames a second, from one buffer. Every fifth is a keyframe.
type fakeCamera struct {
	starts, running atomic.Int32
	frozen          atomic.Bool
	failure         chan error
}

func newFakeCamera(t *testing.T) (*fakeCamera, *Feed) {
	c := &fakeCamera{failure: make(chan error)}
	f := New(func(ctx context.Context, sink Sink) error {
		c.starts.Add(1)
		if c.running.Add(1) > 1 {
			t.Error("two captures ran at once")
		}
		defer c.running.Add(-1)
		defer time.Sleep(time.Second) // closing hardware takes a while
		for buffer := []byte{0}; ; buffer[0]++ {
			asked := time.Now()
			select {
			case <-ctx.Done():
				return ctx.Err()
			case err := <-c.failure:
				return err
			case <-time.After(100 * time.Millisecond):
			}
			if !c.frozen.Load() {
				sink.Send(Frame{Data: buffer, Delta: buffer[0]%5 != 0, Asked: asked})
			}
		}
	})
	t.Cleanup(f.Close)
	return c, f
}

func wantFrame(t *testing.T, f *Feed, number byte) {
	t.Helper()
	frame, err := f.Next(t.Context())
	synctest.Wait() // the camera has reused its buffer by now
	if err != nil || frame.Data[0] != number {
		t.Errorf("got frame %v, %v; want %d", frame.Data, err, number)
	}
}

func TestFramesAreFreshAndWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cam, f := newFakeCamera(t)
		wantFrame(t, f, 0)
		time.Sleep(450 * time.Millisecond) // keyframe 5 is already on its way
		wantFrame(t, f, 10)
		if cam.starts.Load() != 1 {
			t.Errorf("the camera started %d times", cam.starts.Load())
		}
	})
}

func TestRequestsShareACaptureUpToALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cam, f := newFakeCamera(t)
		var requests sync.WaitGroup
		for range MaxWaiting {
			requests.Go(func() {
				if _, err := f.Next(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		synctest.Wait()
		if _, err := f.Next(t.Context()); !nodeproto.Is(err, nodeproto.CodeBusy) {
			t.Errorf("one request too many got %v", err)
		}
		requests.Wait()
		if cam.starts.Load() != 1 {
			t.Errorf("the camera started %d times", cam.starts.Load())
		}
	})
}

func TestStopsWhenIdleAndStartsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cam, f := newFakeCamera(t)
		wantFrame(t, f, 0)
		time.Sleep(Linger + time.Millisecond) // the first capture is still closing
		wantFrame(t, f, 0)
		time.Sleep(Linger + 2*time.Second)
		if cam.starts.Load() != 2 || cam.running.Load() != 0 {
			t.Errorf("%d starts, %d running; want 2 and 0", cam.starts.Load(), cam.running.Load())
		}
	})
}

func TestReconnectsWhenAWorkingCaptureBreaks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cam, f := newFakeCamera(t)
		reset := errors.New("connection reset")
		time.AfterFunc(time.Millisecond, func() { cam.failure <- reset })
		if _, err := f.Next(t.Context()); !errors.Is(err, reset) {
			t.Fatalf("a capture that never worked gave %v", err)
		}
		wantFrame(t, f, 0)
		time.AfterFunc(time.Millisecond, func() { cam.failure <- reset })
		wantFrame(t, f, 0)
	})
}

func TestAFrozenCaptureEndsThoughEachCallerGivesUpSooner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cam, f := newFakeCamera(t)
		wantFrame(t, f, 0)
		cam.frozen.Store(true)
		for _, want := range []error{context.DeadlineExceeded, errSilent} {
			ctx, cancel := context.WithTimeout(t.Context(), Patience*2/3)
			defer cancel()
			if _, err := f.Next(ctx); !errors.Is(err, want) {
				t.Fatalf("got %v; want %v", err, want)
			}
		}
		cam.frozen.Store(false)
		wantFrame(t, f, 0)
	})
}

func TestCloseReleasesTheCameraAndItsCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cam, f := newFakeCamera(t)
		waiter := make(chan error)
		go func() {
			_, err := f.Next(t.Context())
			waiter <- err
		}()
		synctest.Wait()
		f.Close()
		if cam.running.Load() != 0 {
			t.Error("the camera is still held")
		}
		if _, err := f.Next(t.Context()); !errors.Is(err, errClosed) || !errors.Is(<-waiter, errClosed) {
			t.Errorf("a closed feed gave %v", err)
		}
	})
}
