package rule

import (
	"iter"
	"time"
)

// Limits on a replay.
const (
	// MaxTimes is how many firings a report lists.
	MaxTimes = 100
	// maxTicks bounds the work that is not in proportion to the history, as for
	// a timer of 10ms over a year.
	maxTicks = 2_000_000
)

// Record is one entry of a history: readings that were made together, or an event.
type Record struct {
	Time     time.Time
	Readings []Reading
	Event    string
	Data     map[string]any
}

// Report says what a rule would have done.
type Report struct {
	Fired int `json:"fired"`
	// Times are the first [MaxTimes] firings.
	Times []time.Time `json:"times,omitempty"`
	// Active is how long do would have been in force.
	Active time.Duration `json:"active"`
	// Stopped says that the rule fed on its own event.
	Stopped bool `json:"stopped,omitempty"`
	// Until is how far the replay got: short of the end if that was too much work.
	Until time.Time `json:"until"`
}

// Replay runs one rule from one time to another over a history, oldest first.
// Earlier records count as made at from, which suits a reading's last value.
//
// The history is what did happen, so it does not show what the rule's steps
// would have changed. If it was thinned out, compile the rule with a Fresh no
// shorter than its gaps.
func Replay(r *Rule, from, to time.Time, history iter.Seq[Record]) Report {
	p := replay{engine: NewEngine(), id: r.spec.ID, from: from, report: Report{Until: from}}
	p.note(p.engine.Put(p.moveTo(from), r))
	for record := range history {
		if record.Time.After(to) || !p.tickBefore(record.Time) {
			break
		}
		if now := p.moveTo(record.Time); record.Event != "" {
			p.note(p.engine.Event(now, nil, record.Event, record.Data))
		} else {
			p.note(p.engine.Sample(now, nil, record.Readings...))
		}
	}
	if p.tickBefore(to) {
		p.note(p.engine.Tick(p.moveTo(to)))
	}
	return p.report
}

type replay struct {
	engine *Engine
	id     string
	from   time.Time
	ticks  int
	report Report
}

// tickBefore meets every deadline before t, unless there are too many.
func (p *replay) tickBefore(t time.Time) bool {
	for ; p.ticks < maxTicks; p.ticks++ {
		next, ok := p.engine.Next()
		if !ok || next >= t.Sub(p.from) {
			return true
		}
		p.note(p.engine.Tick(p.moveTo(p.from.Add(next))))
	}
	return false
}

func (p *replay) moveTo(t time.Time) Moment {
	if passed := t.Sub(p.report.Until); passed > 0 {
		if in := p.engine.rules[p.id]; in.phase == active {
			p.report.Active += passed
		}
		p.report.Until = t
	}
	return Moment{Mono: p.report.Until.Sub(p.from), Wall: p.report.Until}
}

func (p *replay) note(effects []Effect) {
	for _, effect := range effects {
		switch effect.Kind {
		case Fired:
			if p.report.Fired++; p.report.Fired <= MaxTimes {
				p.report.Times = append(p.report.Times, p.report.Until)
			}
		case Stopped:
			p.report.Stopped = true
		}
	}
}
