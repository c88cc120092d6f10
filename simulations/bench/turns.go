package bench

import (
	"sync"
	"sync/atomic"
	"time"

	"tendril/simulations/bench/contender"
	"tendril/simulations/bench/report"
)

// perSession is the most turns in one session, so that a fast gateway is not given
// a longer history to carry than a slow one.
const perSession = 10

func oneTurn(l *lab) []report.Row {
	const (
		turns = 40
		// PicoClaw's channel lets ten messages a second through. All are paced alike,
		// since a program that has just rested is slower than one that has not.
		pace = 110 * time.Millisecond
	)
	return []report.Row{{
		What: "One turn, p50", Unit: report.Seconds, Target: fractionOf(contender.PicoClaw, 2), Durable: true,
		Figures: each(l, l.runningGateways(), func(g *contender.Gateway) float64 {
			warmUp(l, g)
			var say contender.Say
			return report.Percentile(repeat(0, turns, func(i int) time.Duration {
				if i%perSession == 0 {
					say = g.Open(unique("session"))
				}
				time.Sleep(pace)
				return timed(func() { ask(l, say, unique("question")) })
			}), 50)
		}),
	}}
}

func manySessions(l *lab) []report.Row {
	const sessions, fewestTurns, span = 32, 2, 3 * time.Second
	return []report.Row{{
		What: "32 sessions at once", Unit: report.Turns, Target: multipleOf(contender.OpenClaw, 200), Durable: true,
		Figures: each(l, l.runningGateways(), func(g *contender.Gateway) float64 {
			warmUp(l, g)
			var talking sync.WaitGroup
			var turns atomic.Int64
			began := time.Now()
			for range sessions {
				talking.Go(func() {
					var say contender.Say
					for i := 0; i < fewestTurns || time.Since(began) < span; i++ {
						if i%perSession == 0 {
							say = g.Open(unique("session"))
						}
						ask(l, say, unique("question"))
						turns.Add(1)
					}
				})
			}
			talking.Wait()
			return float64(turns.Load()) / time.Since(began).Seconds()
		}),
	}}
}

// warmUp lets a gateway load whatever it loads for its first turn.
func warmUp(l *lab, g *contender.Gateway) {
	ask(l, g.Open(unique("session")), unique("question"))
	l.settle()
}
