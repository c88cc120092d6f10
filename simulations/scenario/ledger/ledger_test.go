package ledger_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"tendril/simulations/scenario/ledger"
)

func TestCheck(t *testing.T) {
	noon := time.Date(2030, 5, 1, 12, 0, 0, 0, time.UTC)
	shed, barn := ledger.Series{Node: "shed", Name: "tick"}, ledger.Series{Node: "barn", Name: "tick"}
	var l ledger.Ledger
	l.Add(shed, 3, noon, noon.Add(time.Minute))
	l.Add(barn, 1, noon, noon)
	of := func(s ledger.Series, numbers ...int) (log []ledger.Entry) {
		for _, number := range numbers {
			log = append(log, ledger.Entry{Series: s, Number: number, Time: noon})
		}
		return log
	}
	withShed := func(numbers ...int) []ledger.Entry { return append(of(shed, numbers...), of(barn, 1)...) }
	withBarnAt := func(at time.Time) []ledger.Entry {
		return append(of(shed, 1, 2, 3), ledger.Entry{Series: barn, Number: 1, Time: at})
	}
	for name, c := range map[string]struct {
		log  []ledger.Entry
		want ledger.Tally
		says string
	}{
		"nodes interleaved":   {log: slices.Concat(of(shed, 1, 2), of(barn, 1), of(shed, 3))},
		"a time within slack": {log: withBarnAt(noon.Add(ledger.Slack))},
		"a loss":              {withShed(1, 3), ledger.Tally{Lost: 1}, "tick 2 of shed is lost"},
		"a loss at the end":   {withShed(1, 2), ledger.Tally{Lost: 1}, "tick 3 of shed is lost"},
		"an empty log":        {nil, ledger.Tally{Lost: 4}, "tick 1 of barn is lost"},
		"a repeat":            {withShed(1, 2, 1, 3), ledger.Tally{Twice: 1}, "tick 1 of shed came twice"},
		"a repeat for a loss": {withShed(1, 1, 3), ledger.Tally{Twice: 1, Lost: 1}, "came twice"},
		"a swap":              {withShed(1, 3, 2), ledger.Tally{OutOfOrder: 1}, "tick 2 of shed came after 3"},
		"one too many":        {withShed(1, 2, 3, 4), ledger.Tally{Stray: 1}, "tick 4 of shed was never accepted"},
		"a refused one":       {append(withShed(1, 2, 3), of(ledger.Series{Node: "shed", Name: "refused"}, 1)...), ledger.Tally{Stray: 1}, "refused 1"},
		"a lucky guess":       {append(of(shed, 1, 2, 3), ledger.Entry{Series: barn, Number: 1, Time: noon, Estimated: true}), ledger.Tally{Mistimed: 1}, "estimate"},
		"1970":                {withBarnAt(time.Unix(60, 0).UTC()), ledger.Tally{Mistimed: 1}, "is dated 1970"},
		"dated on arrival":    {withBarnAt(noon.Add(2 * ledger.Slack)), ledger.Tally{Mistimed: 1}, "is dated 2030"},
	} {
		got, err := l.Check(c.log)
		if got != c.want || (err == nil) != (c.says == "") || err != nil && !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %v and %v; want %v and %q", name, got, err, c.want, c.says)
		}
	}
}
