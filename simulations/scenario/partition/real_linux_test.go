//go:build real

package partition_test

import (
	"testing"

	"tendril/simulations/scenario"
)

func TestRealPartition(t *testing.T) { run(t, scenario.Options{Events: 100_000, FullDisks: true}) }
