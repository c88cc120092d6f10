package bench

import (
	"time"

	"tendril/simulations/bench/contender"
	"tendril/simulations/bench/report"
)

func hubStart(l *lab) []report.Row {
	return []report.Row{{
		What: "Hub: start to ready", Unit: report.Seconds, Target: fractionOf(contender.OpenClaw, 200),
		Figures: each(l, l.preparedGateways(), func(g *contender.Gateway) float64 { return startTime(g.Program) }),
	}}
}

func nodeStart(l *lab) []report.Row {
	return []report.Row{{
		What: "Node: start to connected", Unit: report.Seconds, Target: fractionOf(contender.OpenClaw, 100),
		Figures: each(l, l.preparedNodes(), func(n *contender.Node) float64 { return startTime(n.Program) }),
	}}
}

func startTime(p *contender.Program) float64 {
	return report.Percentile(repeat(0, rounds, func(int) time.Duration {
		p.Stop()
		return p.Start()
	}), 50)
}
