package bench

import (
	"os"
	"time"

	"tendril/simulations/bench/contender"
	"tendril/simulations/bench/machine"
	"tendril/simulations/bench/report"
	"tendril/simulations/rig"
)

const (
	// largeWindow is the model's, in tokens, unless a benchmark says otherwise.
	largeWindow = 128_000
	// rounds is how often a slow measurement is repeated for its median.
	rounds = 3
)

// lab holds the programs that benchmarks share, and makes each when it is first needed.
type lab struct {
	rig.T
	scripted *model
	tendril  *contender.Hub
	gateways []*contender.Gateway
	nodes    []*contender.Node
}

func (l *lab) model() *model {
	if l.scripted == nil {
		l.scripted = startModel(l)
	}
	return l.scripted
}

// hub is Tendril's, running.
func (l *lab) hub() *contender.Hub {
	ensure(l.preparedHub().Program)
	return l.tendril
}

func (l *lab) preparedHub() *contender.Hub {
	if l.tendril == nil {
		l.tendril = contender.NewHub(l, l.model().withWindow(largeWindow))
	}
	return l.tendril
}

// preparedGateways has Tendril's first. They need not be running.
func (l *lab) preparedGateways() []*contender.Gateway {
	if l.gateways == nil {
		model := l.model().withWindow(largeWindow)
		l.gateways = []*contender.Gateway{&l.preparedHub().Gateway, contender.NewOpenClaw(l, model)}
		if pico := contender.NewPicoClaw(l, model); pico != nil {
			l.gateways = append(l.gateways, pico)
		}
	}
	return l.gateways
}

func (l *lab) runningGateways() []*contender.Gateway {
	for _, g := range l.preparedGateways() {
		ensure(g.Program)
	}
	return l.gateways
}

// preparedNodes has one for each gateway that takes nodes. They need not be running.
func (l *lab) preparedNodes() []*contender.Node {
	if l.nodes == nil {
		for _, g := range l.runningGateways() {
			if g.NewNode != nil {
				l.nodes = append(l.nodes, g.NewNode())
			}
		}
	}
	return l.nodes
}

func (l *lab) runningNodes() []*contender.Node {
	for _, n := range l.preparedNodes() {
		ensure(n.Program)
	}
	return l.nodes
}

func ensure(p *contender.Program) {
	if !p.Alive() {
		p.Start()
	}
}

// settle waits until all the programs together use a tenth of a core or less, so
// that what one has left to do is not charged to the next.
func (l *lab) settle() {
	const glance = 300 * time.Millisecond
	if !contender.Poll(l, contender.Patience, func() bool {
		programs := machine.TreeOf(os.Getpid())[1:]
		before := programs.CPU()
		time.Sleep(glance)
		return programs.CPU()-before <= glance/10
	}) {
		l.Fatalf("the programs never came to rest")
	}
}

// each measures the contenders one after another, with the others at rest.
func each[C interface{ Who() string }](l *lab, contenders []C, measure func(C) float64) (figures []report.Figure) {
	for _, c := range contenders {
		l.settle()
		figures = append(figures, report.Figure{Who: c.Who(), Value: measure(c)})
	}
	return figures
}

// repeat collects the times of count runs, after some to warm up.
func repeat(warmUp, count int, run func(i int) time.Duration) []time.Duration {
	times := make([]time.Duration, warmUp+count)
	for i := range times {
		times[i] = run(i)
	}
	return times[warmUp:]
}

func timed(f func()) time.Duration {
	began := time.Now()
	f()
	return time.Since(began)
}

func receive[V any](t rig.T, c <-chan V, what string) (value V) {
	select {
	case value = <-c:
	case <-time.After(rig.Patience):
		t.Fatalf("gave up waiting for %s", what)
	case <-t.Context().Done():
		t.Fatalf("interrupted while waiting for %s", what)
	}
	return value
}

// fractionOf is the target of at most 1/n of a peer's figure.
func fractionOf(peer string, n float64) report.Target {
	return report.Target{Peer: peer, Bound: 1 / n, Relation: report.AtMost}
}

// multipleOf is the target of at least n times a peer's figure.
func multipleOf(peer string, n float64) report.Target {
	return report.Target{Peer: peer, Bound: n, Relation: report.AtLeast}
}

func atMost(bound float64) report.Target { return report.Target{Bound: bound, Relation: report.AtMost} }
