// Package motion finds movement in a series of pictures, and reports it as
// readings and as episodes that each begin once and end once.
package motion

import (
	"context"
	"crypto/rand"
	"errors"
	"image"
	"math"
	"time"

	"tendril/nodeproto"
	"tendril/sensors"
)

// Settings are a camera's options for motion.
type Settings struct {
	// Threshold is the percentage of the picture that must change between two frames.
	Threshold float64 `json:"motionThreshold"`
	// FPS is the most frames that are compared each second.
	FPS float64 `json:"motionFps"`
	// Hold is how long the picture must be still for an episode to end.
	Hold time.Duration `json:"motionHold"`
	// Timeout ends an episode that has not ended by itself.
	Timeout time.Duration `json:"motionTimeout"`
}

// Defaults notices a person across a room.
func Defaults() Settings {
	return Settings{Threshold: 1, FPS: 4, Hold: 5 * time.Second, Timeout: 10 * time.Minute}
}

// Validate checks that the settings are in range.
func (s Settings) Validate() error {
	switch {
	case s.Threshold <= 0 || s.Threshold > 100:
		return errors.New("motionThreshold is a percentage of the picture: above 0, and 100 at most")
	case s.FPS < 0.5 || s.FPS > 30: // any slower, and the capture would stop between frames
		return errors.New("motionFps must be from 0.5 to 30")
	case s.Timeout <= s.Hold:
		return errors.New("motionTimeout must be longer than motionHold")
	default:
		return nil
	}
}

// Fields lists what [Watch] reports.
func Fields() []nodeproto.Field {
	return []nodeproto.Field{
		{Name: "motion", Type: nodeproto.Boolean},
		{Name: "change", Type: nodeproto.Number, Unit: "%"},
	}
}

// Watch compares the pictures that next returns, until it fails or ctx ends.
// Every "motion" event is followed by one "still" event before Watch returns.
func Watch(ctx context.Context, s Settings, next func(context.Context) (image.Image, error), sink sensors.Sink) error {
	tick := time.NewTicker(time.Duration(float64(time.Second) / s.FPS))
	defer tick.Stop()
	t := tracker{Settings: s, sink: sink}
	var previous grid
	for {
		img, err := next(ctx)
		switch {
		case ctx.Err() != nil:
			t.end("stopped")
			return ctx.Err()
		case err != nil:
			t.end("unavailable")
			return err
		}
		current := gridOf(img)
		if previous == nil {
			previous = current
		}
		t.observe(math.Round(100*change(previous, current)) / 100)
		previous = current
		select {
		case <-tick.C:
		case <-ctx.Done():
		}
	}
}

// tracker turns a series of changes into episodes.
type tracker struct {
	Settings
	sink sensors.Sink

	episode      string // empty between episodes
	began, moved time.Time
	peak         float64
}

func (t *tracker) observe(change float64) {
	moving := change >= t.Threshold
	switch {
	case t.episode == "" && moving:
		t.episode, t.began, t.moved, t.peak = rand.Text(), time.Now(), time.Now(), change
		t.announce("motion", map[string]any{"change": change})
	case t.episode == "":
	case time.Since(t.began) >= t.Timeout:
		t.end("timeout")
	case moving:
		t.moved, t.peak = time.Now(), max(t.peak, change)
	case time.Since(t.moved) >= t.Hold:
		t.end("quiet")
	}
	t.sink.Report(sensors.Values{"motion": t.episode != "", "change": change})
}

func (t *tracker) end(reason string) {
	if t.episode == "" {
		return
	}
	seconds := t.moved.Sub(t.began).Round(time.Millisecond).Seconds()
	t.announce("still", map[string]any{"reason": reason, "seconds": seconds, "peak": t.peak})
	t.episode = ""
}

func (t *tracker) announce(name string, data map[string]any) {
	data["episode"] = t.episode
	t.sink.Event(name, t.episode+"-"+name, data)
}
