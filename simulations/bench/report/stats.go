package report

import (
	"math"
	"slices"
	"time"
)

// Percentile returns, in seconds, the least of times that p percent of them do not exceed.
func Percentile(times []time.Duration, p float64) float64 {
	rank := int(math.Ceil(p * float64(len(times)) / 100))
	return slices.Sorted(slices.Values(times))[max(rank, 1)-1].Seconds()
}
