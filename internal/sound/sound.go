// Package sound reads and writes recordings as streams of mono samples at one
// rate, so that nothing after it knows how a file was saved or how long it is.
package sound

import (
	"context"
	"encoding/binary"
	"math"
	"time"

	"tendril/nodeproto"
)

// Rate is the samples per second at which sound is recorded and measured.
const Rate = 16_000

// Silence is the level of digital silence, in decibels below full scale.
const Silence = -100

// Source plays a recording from its start, in pieces that are valid only until
// emit returns. Full scale is 1. It stops at emit's first error, and returns it.
type Source func(ctx context.Context, emit func(samples []float32) error) error

// Of is a source for samples in memory.
func Of(samples []float32) Source {
	return func(_ context.Context, emit func([]float32) error) error { return emit(samples) }
}

// Load reads a whole source at [Rate] into a 16-bit WAV file, unless it is longer than limit.
func Load(ctx context.Context, source Source, limit time.Duration) ([]byte, error) {
	wav := Header(0)
	start := len(wav)
	err := source(ctx, func(samples []float32) error {
		wav = AppendPCM(wav, samples)
		return CheckLength((len(wav)-start)/2, limit)
	})
	copy(wav, Header(len(wav)-start))
	return wav, err
}

// CheckLength refuses more samples at [Rate] than fit in limit.
func CheckLength(samples int, limit time.Duration) error {
	if samples > int(limit.Seconds())*Rate {
		return nodeproto.Fail(nodeproto.CodeTooLarge, "the recording is longer than the limit of %g minutes", limit.Minutes())
	}
	return nil
}

// Decibels is the level of a mean square.
func Decibels(power float64) float64 { return max(10*math.Log10(power), Silence) }

// Sum adds samples up.
func Sum(samples []float32) (sum float32) {
	for ; len(samples) >= 4; samples = samples[4:] {
		sum += (samples[0] + samples[1]) + (samples[2] + samples[3])
	}
	for _, x := range samples {
		sum += x
	}
	return sum
}

// Dot is the inner product of a and the start of b.
func Dot(a, b []float32) float32 {
	// Separate sums do not wait for each other.
	var s0, s1, s2, s3 float32
	i := 0
	for b = b[:len(a)]; i < len(a)-7; i += 8 {
		s0 += a[i]*b[i] + a[i+4]*b[i+4]
		s1 += a[i+1]*b[i+1] + a[i+5]*b[i+5]
		s2 += a[i+2]*b[i+2] + a[i+6]*b[i+6]
		s3 += a[i+3]*b[i+3] + a[i+7]*b[i+7]
	}
	for ; i < len(a); i++ {
		s0 += a[i] * b[i]
	}
	return s0 + s1 + s2 + s3
}

// Encode makes a 16-bit WAV file.
func Encode(samples []float32) []byte {
	return AppendPCM(Header(2*len(samples)), samples)
}

// Header starts a mono 16-bit WAV file that has size bytes of samples.
func Header(size int) []byte {
	le := binary.LittleEndian
	header := le.AppendUint32([]byte("RIFF"), uint32(36+size))
	header = append(header, "WAVEfmt \x10\x00\x00\x00\x01\x00\x01\x00"...)
	header = le.AppendUint32(le.AppendUint32(header, Rate), 2*Rate)
	return le.AppendUint32(append(header, "\x02\x00\x10\x00data"...), uint32(size))
}

// AppendPCM appends samples as little-endian 16-bit integers.
func AppendPCM(data []byte, samples []float32) []byte {
	for _, x := range samples {
		data = binary.LittleEndian.AppendUint16(data, uint16(int16(math.Round(float64(min(max(x*32768, -32768), 32767))))))
	}
	return data
}
