package bench

import (
	"path"
	"time"

	"tendril/simulations/bench/contender"
	"tendril/simulations/bench/report"
	"tendril/simulations/rig"
)

func nodeCommand(l *lab) []report.Row {
	return []report.Row{{
		What: "A read-only node command, p50", Unit: report.Seconds, Target: fractionOf(contender.OpenClaw, 5),
		Figures: each(l, l.runningNodes(), func(n *contender.Node) float64 {
			return report.Percentile(repeat(100, 500, func(int) time.Duration {
				return timed(func() { findShell(l, n) })
			}), 50)
		}),
	}}
}

func findShell(t rig.T, n *contender.Node) {
	found, err := n.Which("sh")
	rig.Check(t, err)
	if !path.IsAbs(found) || path.Base(found) != "sh" {
		t.Fatalf("the node of %s found sh at %q", n.Who(), found)
	}
}
