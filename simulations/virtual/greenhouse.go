package virtual

import (
	"math"
	"sync"
	"time"
)

// fitting is something in the greenhouse that is on or off.
type fitting int

const (
	fan fitting = iota
	lamp
	vent
	fittings
)

const (
	outside = 18.0 // °C
	// sun is how far above outside the greenhouse settles with everything off.
	sun = 8.0
	// lag is the time constant with everything off, short so that people see a change.
	lag = 30 * time.Second
)

// effects are the heat that each fitting adds, in the units of sun, and the heat
// that it lets out, as a multiple of what the glass does.
var effects = [fittings]struct{ heat, loss float64 }{
	fan:  {loss: 2},
	lamp: {heat: 14},
	vent: {loss: 1.5},
}

// state is the greenhouse at one moment.
type state struct {
	celsius float64
	on      [fittings]bool
}

// after applies Newton's law of cooling in closed form, so the result does not
// depend on how often anyone looks.
func (s state) after(d time.Duration) state {
	heat, loss := sun, 1.0
	for f, on := range s.on {
		if on {
			heat, loss = heat+effects[f].heat, loss+effects[f].loss
		}
	}
	settled := outside + heat/loss
	s.celsius = settled + (s.celsius-settled)*math.Exp(-loss*d.Seconds()/lag.Seconds())
	return s
}

type greenhouse struct {
	mu    sync.Mutex
	state state // as it was at since
	since time.Time
}

func newGreenhouse() *greenhouse {
	return &greenhouse{state: state{celsius: outside + sun}, since: time.Now()}
}

func (g *greenhouse) now() state {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.state.after(time.Since(g.since))
}

func (g *greenhouse) control(f fitting) *relay {
	return &relay{changed: func(on bool) {
		g.mu.Lock()
		defer g.mu.Unlock()
		now := time.Now()
		g.state, g.since = g.state.after(now.Sub(g.since)), now
		g.state.on[f] = on
	}}
}
