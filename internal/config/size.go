package config

import (
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
)

// Size is a number of bytes, written as in "500MB" or "2 GiB".
type Size int64

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Size) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(string(text))
	// The parser skips commas, which would make 1,5GB ten times too much.
	if err != nil || slices.Contains(text, ',') || bytes > math.MaxInt64 {
		return fmt.Errorf("%.40q is not a size: write it as in 500MB or 1.5GiB", text)
	}
	*s = Size(bytes)
	return nil
}
