package motion

import (
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"tendril/sensors"
)

// paint makes a 320x240 picture, clipping levels as a sensor does.
func paint(level func(x, y int) float64) image.Image {
	img := image.NewGray(image.Rect(0, 0, 320, 240))
	for i := range img.Pix {
		img.Pix[i] = byte(min(max(level(i%320, i/320), 0), 255))
	}
	return img
}

// room has dark and bright furniture.
func room(x, y int) float64 { return float64(30 + (x/40*7+y/30*3)%10*20) }

func wall(_, _ int) float64 { return 128 }

func glare(_, _ int) float64 { return 255 }

func roomIn(light func(level float64) float64) image.Image {
	return paint(func(x, y int) float64 { return light(room(x, y)) })
}

// visited has a black figure that covers 4.2% of the picture.
func visited(scene func(x, y int) float64, left int, gain float64) image.Image {
	return paint(func(x, y int) float64 {
		if image.Pt(x, y).In(image.Rect(left, 80, left+40, 160)) {
			return 0
		}
		return scene(x, y) * gain
	})
}

func TestChange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	noisy := func(level float64) float64 { return level + 12*random.NormFloat64() }
	for name, c := range map[string]struct {
		before, after image.Image
		want          float64
	}{
		"noise":                {roomIn(noisy), roomIn(noisy), 0},
		"lamp on":              {paint(room), roomIn(func(l float64) float64 { return l * 1.8 }), 0},
		"cloud":                {paint(room), roomIn(func(l float64) float64 { return l * 0.4 }), 0},
		"lights out":           {paint(room), roomIn(func(float64) float64 { return 0 }), 0},
		"dazzled":              {paint(room), roomIn(func(float64) float64 { return 255 }), 0},
		"brighter":             {paint(room), roomIn(func(l float64) float64 { return l + 90 }), 0},
		"darker":               {paint(room), roomIn(func(l float64) float64 { return l - 90 }), 0},
		"tone curve":           {paint(room), roomIn(func(l float64) float64 { return 255 * math.Pow(l/255, 0.7) }), 0},
		"someone enters":       {paint(room), visited(room, 100, 1), 4.2},
		"before a plain wall":  {paint(wall), visited(wall, 100, 1), 4.2},
		"before a white wall":  {paint(glare), visited(glare, 100, 1), 4.2},
		"someone walks":        {visited(room, 100, 1), visited(room, 200, 1), 8.3},
		"as the light changes": {paint(wall), visited(wall, 100, 0.6), 4.2},
	} {
		a, b := gridOf(c.before), gridOf(c.after)
		if got, back := change(a, b), change(b, a); math.Abs(got-c.want) > 0.3 || math.Abs(back-c.want) > 0.3 {
			t.Errorf("%s: %.1f%% changed, and %.1f%% the other way; want %.1f%%", name, got, back, c.want)
		}
	}
}

// diary notes events and each turn of the motion reading, with the time since it began.
type diary struct {
	start   time.Time
	events  []string
	ids     map[string]bool
	turns   []time.Duration
	reports int
}

func (d *diary) Report(values sensors.Values) {
	d.reports++
	if values["motion"] != (len(d.turns)%2 == 1) {
		d.turns = append(d.turns, time.Since(d.start))
	}
}

func (d *diary) Event(name, id string, data map[string]any) {
	d.ids[id] = true
	if reason, ok := data["reason"].(string); ok {
		name += " " + reason
	}
	d.events = append(d.events, fmt.Sprint(time.Since(d.start), " ", name))
}

func TestEpisodes(t *testing.T) {
	unplugged := errors.New("unplugged")
	// A script has a letter for each second: m moves, . does not, x is a failure.
	// Watching is cancelled at its end.
	for script, want := range map[string][]string{
		"......":           nil,
		".mmm......":       {"1s motion", "6s still quiet"},
		".m..m.m....m....": {"1s motion", "9s still quiet", "11s motion", "14s still quiet"},
		".mmmmmmmmmmmm...": {"1s motion", "11s still timeout", "12s motion", "15s still quiet"},
		".mmx":             {"1s motion", "3s still unavailable"},
		".mm":              {"1s motion", "3s still stopped"},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			d, left, frames := &diary{start: time.Now(), ids: map[string]bool{}}, 0, 0
			next := func(context.Context) (image.Image, error) {
				switch {
				case frames == len(script):
					cancel()
					return nil, ctx.Err()
				case script[frames] == 'x':
					return nil, unplugged
				case script[frames] == 'm':
					left = 100 - left
				}
				frames++
				return visited(room, left, 1), nil
			}
			err := Watch(ctx, Settings{Threshold: 1, FPS: 1, Hold: 3 * time.Second, Timeout: 10 * time.Second}, next, d)
			if errors.Is(err, unplugged) != (frames < len(script)) {
				t.Errorf("%s: Watch returned %v", script, err)
			}
			if !slices.Equal(d.events, want) || len(d.ids) != len(want) {
				t.Errorf("%s: got %q with %d ids; want %q", script, d.events, len(d.ids), want)
			}
			if d.reports != frames {
				t.Errorf("%s: %d reports of %d frames", script, d.reports, frames)
			}
			if script == ".mmm......" && !slices.Equal(d.turns, []time.Duration{time.Second, 6 * time.Second}) {
				t.Errorf("the reading turned at %v, not with the events", d.turns)
			}
		})
	}
}
