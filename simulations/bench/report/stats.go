package report

import (
	"slices"
	"time"
)

// Percentile returns, in seconds, the least of times that p percent of them do not exceed.
func Percentile(times []time.Duration, p int) float64 {
	rank := (p*len(times) + 99) / 100
	return slices.Sorted(slices.Values(times))[max(rank, 1)-1].Seconds()
}
