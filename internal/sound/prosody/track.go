// Package prosody measures how something was said: pitch, energy, rhythm and
// roughness, where the speech is, and how two takes differ.
package prosody

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"tendril/internal/sound"
	"tendril/internal/sound/pitch"
	"tendril/nodeproto"
)

const (
	perSecond = sound.Rate / pitch.Hop
	// A recording is measured in blocks of frames, each with a margin on both sides
	// in which the pitch path settles. So memory does not grow with the samples, and
	// the result does not depend on the number of cores.
	minBlock, maxBlock, marginFrames = perSecond / 2, 5 * perSecond, perSecond / 8
	// short is the samples of a recording that is kept, and not decoded twice.
	short = 30 * sound.Rate
	// faint stands for the peak of a recording that is quieter still: -60 dB.
	faint = 0.001
)

// maxLength is the longest recording.
const maxLength = 6 * time.Hour

// Options adjust [Measure]. The zero value looks for pitches from 75 to 600 Hz.
type Options struct {
	pitch.Range
	// Keen finds voices however much quieter they are than the loudest sound.
	Keen bool
	// Timbre keeps what [Compare] needs, and limits the recording to five minutes.
	Timbre bool
	// Progress, if set, is told the fraction that is done.
	Progress func(float64)
}

// Track is a recording in frames of 10 ms, at 7 MB for an hour.
type Track struct {
	samples int
	// start is the sample at which the first frame's 10 ms begin.
	start           int
	frames          []frame
	timbres         []timbre
	jitter, shimmer pitch.Variation
}

type frame struct {
	pitch.Frame
	low, high float32
}

// Seconds is the recording's length.
func (t *Track) Seconds() float64 { return round(float64(t.samples)/sound.Rate, 3) }

// time is when a frame begins.
func (t *Track) time(i int) float64 { return round(float64(t.start+i*pitch.Hop)/sound.Rate, 3) }

// blockFrames makes equal blocks, in pairs, so that neither of two cores waits for the other.
func (t *Track) blockFrames() int {
	count := 2 * (1 + len(t.frames)/(2*maxBlock))
	return max((len(t.frames)+count-1)/count, minBlock)
}

// block is the samples for frames[from:to], which start with those for frames[first].
type block struct {
	first, from, to int
	*buffer
}

// buffer is room for samples that is used again, which saves short recordings a tenth of their time.
type buffer struct{ samples []float32 }

var buffers = sync.Pool{New: func() any { return new(buffer) }}

func borrow() *buffer { return buffers.Get().(*buffer) }

func (b *buffer) add(samples []float32) *buffer {
	b.samples = append(b.samples, samples...)
	return b
}

func (b *buffer) release() {
	b.samples = b.samples[:0]
	buffers.Put(b)
}

// Measure plays source, which is at [sound.Rate], up to twice, and works on every core.
func Measure(ctx context.Context, source sound.Source, o Options) (*Track, error) {
	o.Floor, o.Ceiling = cmp.Or(o.Floor, 75), cmp.Or(o.Ceiling, 600)
	if o.Floor < 30 || o.Floor > 300 || o.Ceiling <= o.Floor || o.Ceiling > 2000 {
		return nil, nodeproto.Refuse(nodeproto.CodeBadArgs,
			"cannot look for pitch from %g to %g Hz: the floor may be 30 to 300, and the ceiling above it up to 2000", o.Floor, o.Ceiling)
	}
	start := borrow()
	defer start.release()
	length, loudest, err := survey(ctx, source, o, start)
	if err != nil {
		return nil, err
	}
	if length <= short {
		source = sound.Of(start.samples)
	}
	window := o.Window()
	t := &Track{samples: length, frames: make([]frame, max(length-window+pitch.Hop, 0)/pitch.Hop)}
	if len(t.frames) == 0 {
		return t, nil
	}
	// The frames are centred in the recording.
	lead := (length - window - (len(t.frames)-1)*pitch.Hop) / 2
	t.start = lead + (window-pitch.Hop)/2
	if o.Timbre {
		t.timbres = make([]timbre, len(t.frames))
	}

	var workers sync.WaitGroup
	count := (len(t.frames) + t.blockFrames() - 1) / t.blockFrames()
	blocks, roughness := make(chan block, 1), make([][2]pitch.Variation, count)
	for range min(runtime.GOMAXPROCS(0), count) {
		workers.Go(func() {
			tracker := pitch.NewTracker(o.Range)
			for b := range blocks {
				roughness[b.from/t.blockFrames()] = t.measure(tracker, b, loudest)
				b.release()
			}
		})
	}
	err = t.cut(ctx, source, lead, window, func(b block) {
		blocks <- b
		if o.Progress != nil {
			o.Progress(float64(b.from) / float64(len(t.frames)))
		}
	})
	close(blocks)
	workers.Wait()
	if err != nil {
		return nil, err
	}
	for _, r := range roughness {
		t.jitter.Add(r[0])
		t.shimmer.Add(r[1])
	}
	t.dropChanceVoicing()
	return t, nil
}

// survey finds a recording's length, and how far it swings from its mean. It
// keeps the start, which is all of a short one.
func survey(ctx context.Context, source sound.Source, o Options, start *buffer) (length int, loudest float32, err error) {
	limit := maxLength
	if o.Timbre {
		limit = maxTake
	}
	var sum float64
	low, high := float32(1), float32(-1)
	err = source(ctx, func(samples []float32) error {
		if length += len(samples); length <= short {
			start.add(samples)
		}
		low, high = extend(low, high, samples)
		sum += float64(sound.Sum(samples))
		return sound.CheckLength(length, limit)
	})
	if o.Keen || length == 0 {
		return length, faint, err
	}
	mean := float32(sum / float64(length))
	return length, max(high-mean, mean-low, faint), err
}

// extend widens a range to hold samples. The built-in min and max are slower, since they mind NaN.
func extend(low, high float32, samples []float32) (_, _ float32) {
	for _, x := range samples {
		if x < low {
			low = x
		}
		if x > high {
			high = x
		}
	}
	return low, high
}

// cut plays source and hands each block to take.
func (t *Track) cut(ctx context.Context, source sound.Source, lead, window int, take func(block)) error {
	held := borrow()
	defer held.release()
	from, dropped := 0, 0
	err := source(ctx, func(samples []float32) error {
		for held.add(samples); from < len(t.frames) && ctx.Err() == nil; from += t.blockFrames() {
			first, to := max(from-marginFrames, 0), min(from+t.blockFrames(), len(t.frames))
			begin, end := lead+first*pitch.Hop, lead+(min(to+marginFrames, len(t.frames))-1)*pitch.Hop+window
			if spent := min(begin-dropped, len(held.samples)); spent > 0 {
				held.samples, dropped = slices.Delete(held.samples, 0, spent), dropped+spent
			}
			if end > dropped+len(held.samples) {
				break
			}
			take(block{first, from, to, borrow().add(held.samples[:end-begin])})
		}
		return context.Cause(ctx)
	})
	if err == nil && from < len(t.frames) {
		return fmt.Errorf("the recording became shorter than %g s while it was read", t.Seconds())
	}
	return err
}

// measure fills in a block's frames, and returns its jitter and shimmer.
func (t *Track) measure(tracker *pitch.Tracker, b block, loudest float32) (roughness [2]pitch.Variation) {
	if t.timbres != nil {
		tracker.Spectrum = func(i int, power []float32) {
			if i += b.first; i >= b.from && i < b.to {
				t.timbres[i] = timbreOf(power)
			}
		}
	}
	frames := tracker.Track(b.samples, loudest)
	begin := func(i int) int { return (i-b.first)*pitch.Hop + (tracker.Window()-pitch.Hop)/2 }
	for i := b.from; i < b.to; i++ {
		own := b.samples[begin(i):begin(i+1)]
		low, high := extend(own[0], own[0], own)
		t.frames[i] = frame{frames[i-b.first], low, high}
	}
	roughness[0], roughness[1] = tracker.Roughness(b.samples, frames, begin(b.from), begin(b.to))
	return roughness
}
