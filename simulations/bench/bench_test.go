package bench

import (
	"sync"
	"testing"

	"tendril/simulations/bench/report"
)

func TestABrokenBenchmarkGivesNoRowsAndSparesTheRest(t *testing.T) {
	works := func(l *lab) []report.Row {
		if l.Context().Err() != nil {
			t.Error("a benchmark was given a broken lab")
		}
		return []report.Row{{What: "right"}}
	}
	breaks := func(l *lab) []report.Row {
		var workers sync.WaitGroup
		workers.Go(func() { l.Fatalf("wrong answer") })
		workers.Wait()
		return []report.Row{{What: "wrong"}}
	}
	rows, err := runSuite(t.Context(), []benchmark{{"first", works}, {"second", breaks}, {"third", works}})
	if len(rows) != 2 || rows[0].What != "right" || rows[1].What != "right" {
		t.Errorf("rows = %+v", rows)
	}
	if err == nil || err.Error() != "second: wrong answer" {
		t.Errorf("err = %v", err)
	}
}
