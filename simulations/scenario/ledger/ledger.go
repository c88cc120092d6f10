// Package ledger compares the events that went into a fleet with those that came
// out. It shares no code with what it checks.
package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Slack is how far an event's time may be out: a node with no date of its own
// takes the hub's, over a link that may be slow.
const Slack = time.Second

// mostExamples is how many faults of one kind are described.
const mostExamples = 3

// Series is events of one node that are numbered from 1.
type Series struct{ Node, Name string }

// Entry is an event that came out.
type Entry struct {
	Series
	Number int
	Time   time.Time
	// Estimated is true if the log admits that the time is a guess.
	Estimated bool
}

type span struct{ from, to time.Time }

// Ledger is what went in. Its zero value is empty.
type Ledger struct{ series map[Series][]span }

// Add notes the next count events of a series, which happened between from and to.
func (l *Ledger) Add(s Series, count int, from, to time.Time) {
	if l.series == nil {
		l.series = map[Series][]span{}
	}
	l.series[s] = append(l.series[s], slices.Repeat([]span{{from, to}}, count)...)
}

// Count is how many events a series has, and so the number of its last.
func (l *Ledger) Count(s Series) int { return len(l.series[s]) }

// Tally counts what is wrong with a log.
type Tally struct {
	Lost, Twice, OutOfOrder, Mistimed int
	// Stray counts the events that never went in, or were refused.
	Stray int
}

func (t Tally) String() string {
	return fmt.Sprintf("%d lost, %d twice, %d out of order, %d mistimed, %d stray", t.Lost, t.Twice, t.OutOfOrder, t.Mistimed, t.Stray)
}

// Check reads a log, oldest first. Its error describes the first faults of each kind.
func (l *Ledger) Check(log []Entry) (tally Tally, err error) {
	fault := func(count *int, s Series, number int, what string) {
		if *count++; *count <= mostExamples {
			err = errors.Join(err, fmt.Errorf("%s %d of %s %s", s.Name, number, s.Node, what))
		}
	}
	seen, highest := map[Entry]bool{}, map[Series]int{}
	for _, e := range log {
		identity := Entry{Series: e.Series, Number: e.Number}
		switch {
		case e.Number < 1 || e.Number > l.Count(e.Series):
			fault(&tally.Stray, e.Series, e.Number, "was never accepted")
			continue
		case seen[identity]:
			fault(&tally.Twice, e.Series, e.Number, "came twice")
			continue
		case e.Number < highest[e.Series]:
			fault(&tally.OutOfOrder, e.Series, e.Number, fmt.Sprint("came after ", highest[e.Series]))
		}
		seen[identity], highest[e.Series] = true, max(highest[e.Series], e.Number)
		if e.Estimated {
			fault(&tally.Mistimed, e.Series, e.Number, "has only an estimate for a date")
		} else if s := l.series[e.Series][e.Number-1]; e.Time.Before(s.from.Add(-Slack)) || e.Time.After(s.to.Add(Slack)) {
			fault(&tally.Mistimed, e.Series, e.Number, fmt.Sprintf("is dated %v, and happened within %v after %v", e.Time, s.to.Sub(s.from), s.from.UTC()))
		}
	}
	byName := func(a, b Series) int { return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Name, b.Name)) }
	for _, s := range slices.SortedFunc(maps.Keys(l.series), byName) {
		for number := 1; number <= l.Count(s); number++ {
			if !seen[Entry{Series: s, Number: number}] {
				fault(&tally.Lost, s, number, "is lost")
			}
		}
	}
	return tally, err
}
