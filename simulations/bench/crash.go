package bench

import (
	"context"
	"sync"
	"time"

	"tendril/simulations/bench/contender"
	"tendril/simulations/bench/report"
	"tendril/simulations/rig"
)

// recallWithin is how long a gateway that is ready again is given to answer.
const recallWithin = 30 * time.Second

func crashMidTurn(l *lab) []report.Row {
	gateways := l.runningGateways()
	figures := make([]report.Figure, len(gateways))
	l.settle()
	figures[0] = crash(l, gateways[0])
	// One of the peers only waits out the limit, so they can share the machine.
	var peers sync.WaitGroup
	for i := 1; i < len(gateways); i++ {
		peers.Go(func() { figures[i] = crash(l, gateways[i]) })
	}
	peers.Wait()
	return []report.Row{{What: "Answer after kill -9 mid-turn", Unit: report.Seconds, Target: atMost(1), Durable: true, Figures: figures}}
}

// crash kills a gateway while it waits for the model, and starts it again at once.
func crash(l *lab, g *contender.Gateway) report.Figure {
	session, question, reached := unique("session"), unique("question"), make(chan struct{})
	l.model().stalls.Store(replyTo(question), reached)
	say, ended := g.Open(session), make(chan error, 1)
	go func() {
		_, err := say(question)
		ended <- err
	}()
	select {
	case <-reached:
	case err := <-ended:
		l.Fatalf("%s ended the turn without the model (%v)", g.Who(), err)
	}

	began := time.Now()
	g.Kill()
	g.Start()
	ctx, cancel := context.WithTimeout(l.Context(), recallWithin)
	defer cancel()
	reply, err := g.Recall(ctx, session, question)
	figure := report.Figure{Who: g.Who(), Value: time.Since(began).Seconds(), GaveUp: ctx.Err() == context.DeadlineExceeded}
	if !figure.GaveUp {
		rig.Check(l, err)
		if reply != replyTo(question) {
			l.Fatalf("%s answered %q with %.200q", g.Who(), question, reply)
		}
	}
	return figure
}
