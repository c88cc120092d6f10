package bench

import (
	"time"

	"tendril/simulations/bench/contender"
	"tendril/simulations/bench/machine"
	"tendril/simulations/bench/report"
)

// idleAfter is the least time between a program's start and the reading of its memory.
const idleAfter = 10 * time.Second

func hubMemory(l *lab) []report.Row {
	var programs []*contender.Program
	for _, g := range l.runningGateways() {
		programs = append(programs, g.Program)
	}
	return idleRows(l, "Hub", fractionOf(contender.OpenClaw, 20), programs)
}

func nodeMemory(l *lab) []report.Row {
	small := []*contender.Program{l.hub().NewEdge(contender.LeanEdge).Program}
	// The lab's own PicoClaw may have grown by running turns.
	if pico := contender.NewPicoClaw(l, l.model().withWindow(largeWindow)); pico != nil {
		small = append(small, pico.Program)
	}
	var nodes []*contender.Program
	for _, n := range l.runningNodes() {
		nodes = append(nodes, n.Program)
	}
	for _, p := range small {
		p.Start()
		defer p.Kill()
	}
	return append(
		idleRows(l, "Node", fractionOf(contender.OpenClaw, 25), nodes),
		idleRows(l, "Node, `lean` build", fractionOf(contender.PicoClaw, 2), small)...)
}

func idleRows(l *lab, what string, target report.Target, programs []*contender.Program) []report.Row {
	total := report.Row{What: what + ": idle RSS", Unit: report.MiB, Target: target}
	anonymous := report.Row{What: what + ": idle RSS, anonymous", Unit: report.MiB}
	for _, p := range programs {
		time.Sleep(idleAfter - p.Age())
		l.settle()
		rss := resident(l, p)
		total.Figures = append(total.Figures, report.Figure{Who: p.Who(), Value: rss.Total / (1 << 20)})
		anonymous.Figures = append(anonymous.Figures, report.Figure{Who: p.Who(), Value: rss.Anonymous / (1 << 20)})
	}
	return []report.Row{total, anonymous}
}

// resident is the memory of a program that is still ready for work.
func resident(l *lab, p *contender.Program) machine.RSS {
	rss := p.Tree().RSS()
	if rss.Total == 0 || !p.Ready() {
		l.Fatalf("%s was not ready when its memory was read", p.Who())
	}
	return rss
}
