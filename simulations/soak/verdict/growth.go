package verdict

import (
	"fmt"
	"slices"
	"time"
)

// tolerance is the share by which a gauge may rise, besides its slack.
const tolerance = 0.1

// Gauge is something that must level off within one life of its process.
type Gauge struct {
	Name string
	// Slack is a rise that means nothing, such as that of a buffer filling.
	Slack float64
	// Needs is the shortest span of samples that can be judged.
	Needs   time.Duration
	Samples []Sample
	// From is the first sample of the process's last life.
	From int
}

// Sample is a gauge's value, some time into the run.
type Sample struct {
	At    time.Duration
	Value float64
}

// limits checks that what keeps the disk level takes no more than its due.
func limits(f *Finding, r Record) {
	stored := map[Event]bool{}
	for _, e := range r.Stored {
		stored[Event{Node: e.Node, Number: e.Number}] = true
	}
	var kept, expired int
	for _, e := range r.History {
		switch {
		case e.Seen >= r.LookedBack:
		case stored[Event{Node: e.Node, Number: e.Number}]:
			kept++
		case e.Seen > r.YoungSince:
			f.breach("the event %d of %s went before its time", e.Number, e.Node)
		default:
			expired++
		}
	}
	if f.needs(kept, "events read a second time"); r.Long {
		f.needs(expired, "events that had expired")
	}
	if r.AuditProblems != "" {
		f.breach("the audit log does not verify: %s", r.AuditProblems)
	}
}

// growth compares each gauge's last quarter with its second. The first is for
// warming up, and medians pass over what faults and collections do for a moment.
func growth(f *Finding, r Record) {
	for _, g := range r.Gauges {
		if len(g.Samples) == 0 || r.Long && g.span() < g.Needs {
			f.Untried = append(f.Untried, "samples, or too few, of "+g.Name)
		}
		samples := g.Samples[g.From:]
		n := len(samples)
		if n < 4 {
			f.Evidence = append(f.Evidence, g.Name+": too few samples to judge")
			continue
		}
		early, late := median(samples[n/4:n/2]), median(samples[n*3/4:])
		line := fmt.Sprintf("%s: from %.1f to %.1f", g.Name, early, late)
		if span := g.span(); span < g.Needs {
			line += fmt.Sprintf(" (not judged: that needs %v of samples, and there are %v)", g.Needs, span.Round(time.Second))
		} else if late > early*(1+tolerance)+g.Slack {
			f.breach("%s does not level off", g.Name)
		}
		f.Evidence = append(f.Evidence, line)
	}
}

// Judged counts the gauges that were sampled for long enough.
func (r Record) Judged() int {
	return count(r.Gauges, func(g *Gauge) bool { return g.span() >= g.Needs })
}

func (g *Gauge) span() time.Duration {
	if len(g.Samples)-g.From < 4 {
		return 0
	}
	return g.Samples[len(g.Samples)-1].At - g.Samples[g.From].At
}

func median(samples []Sample) float64 {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = s.Value
	}
	slices.Sort(values)
	return values[len(values)/2]
}
