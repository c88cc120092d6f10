package bench

import (
	"tendril/simulations/bench/contender"
	"tendril/simulations/bench/report"
)

func promptSize(l *lab) []report.Row {
	weigh := func(g *contender.Gateway) float64 {
		sizes := make(chan int, 1)
		l.model().sizes.Store(&sizes)
		ask(l, g.Open(unique("session")), "hello")
		return float64(<-sizes)
	}
	model := l.model().withWindow(8192)
	small := []*contender.Gateway{&contender.NewHub(l, model).Gateway}
	if pico := contender.NewPicoClaw(l, model); pico != nil {
		small = append(small, pico)
	}
	for _, g := range small {
		g.Start()
		defer g.Kill()
	}
	const what = `First request to the model for "hello"`
	return []report.Row{
		{What: what, Unit: report.Bytes, Target: fractionOf(contender.PicoClaw, 2), Figures: each(l, l.runningGateways(), weigh)},
		{What: what + ", window of 8k tokens", Unit: report.Bytes, Target: fractionOf(contender.PicoClaw, 4), Figures: each(l, small, weigh)},
	}
}
