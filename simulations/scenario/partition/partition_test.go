package partition_test

import (
	"math/rand/v2"
	"testing"

	"tendril/simulations/scenario"
	"tendril/simulations/scenario/partition"
)

func run(t *testing.T, opts scenario.Options) {
	opts.Seed = rand.Uint64N(1_000_000)
	t.Logf("tendril-sim run partition --seed %d --events %d", opts.Seed, opts.Events)
	t.Log(partition.Run(t, opts))
}

func TestPartition(t *testing.T) { run(t, scenario.Options{Events: 4000}) }
