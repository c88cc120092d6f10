// Package report holds what benchmarks found, judges it against targets, and prints it.
package report

import (
	"fmt"
	"math"
	"slices"
)

// Figure is what one program achieved.
type Figure struct {
	Who   string  `json:"who"`
	Value float64 `json:"value"`
	// GaveUp means that the wait ended at Value, with nothing having happened.
	GaveUp bool `json:"gaveUp,omitempty"`
}

// Target is a bound on Tendril's figure.
type Target struct {
	// Peer, if set, makes Bound a multiple of that peer's figure.
	Peer     string   `json:"peer,omitempty"`
	Bound    float64  `json:"bound"`
	Relation Relation `json:"relation"`
}

// Relation says on which side of a bound a figure should be.
type Relation string

// The relations.
const (
	AtMost  Relation = "at most"
	Under   Relation = "under"
	AtLeast Relation = "at least"
)

// Row is one comparison.
type Row struct {
	What string `json:"what"`
	Unit Unit   `json:"unit"`
	// Figures has Tendril's first.
	Figures []Figure `json:"figures"`
	// Target is zero for a row that only informs.
	Target Target `json:"target,omitzero"`
	// Durable means that Tendril's figure includes waiting for the disk.
	Durable bool `json:"durable,omitempty"`
}

// rival is the peer that the target names, or else the first.
func (r Row) rival() (Figure, bool) {
	peers := r.Figures[1:]
	i := slices.IndexFunc(peers, func(f Figure) bool { return r.Target.Peer == "" || f.Who == r.Target.Peer })
	if i < 0 {
		return Figure{}, false
	}
	return peers[i], true
}

// Ratio is Tendril's figure over its rival's, or zero if either is not known.
func (r Row) Ratio() float64 {
	ours := r.Figures[0]
	if rival, ok := r.rival(); ok && !rival.GaveUp && !ours.GaveUp {
		return ours.Value / rival.Value
	}
	return 0
}

// Verdict says whether the target is met, and is empty if there is none.
func (r Row) Verdict() string {
	ours, bound := r.Figures[0], r.Target.Bound
	switch {
	case r.Target == Target{}:
		return ""
	case ours.GaveUp:
		return "missed: it never happened"
	case r.Target.Peer != "":
		rival, ok := r.rival()
		if !ok {
			return "not measured: no " + r.Target.Peer
		}
		bound *= rival.Value
	}
	met := map[Relation]bool{AtMost: ours.Value <= bound, Under: ours.Value < bound, AtLeast: ours.Value >= bound}
	if met[r.Target.Relation] {
		return "met"
	}
	return fmt.Sprintf("missed by %s%%", number(100*math.Abs(ours.Value-bound)/bound))
}
