package bench

import (
	"sync"
	"time"

	"tendril/simulations/bench/contender"
	"tendril/simulations/bench/report"
)

// frozenNode freezes the nodes all at once, since their gateways only wait.
func frozenNode(l *lab) []report.Row {
	nodes := l.runningNodes()
	figures := make([]report.Figure, len(nodes))
	var waiting sync.WaitGroup
	for i, n := range nodes {
		waiting.Go(func() {
			defer n.Kill()
			findShell(l, n) // just after a sign of life is the worst moment
			n.Tree().Freeze()
			began := time.Now()
			noticed := contender.Poll(l, contender.Patience, func() bool { return !n.Ready() })
			figures[i] = report.Figure{Who: n.Who(), Value: time.Since(began).Seconds(), GaveUp: !noticed}
		})
	}
	waiting.Wait()
	return []report.Row{{What: "A frozen node is noticed after", Unit: report.Seconds, Target: atMost(15), Figures: figures}}
}
