package share_test

import (
	"slices"
	"testing"
	"testing/synctest"

	"tendril/sensors/share"
)

func TestTheUrgentGoFirstAndTheRestInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turn := share.NewTurn()
		var order []string
		_ = turn.Take(t.Context(), false)
		for _, who := range []string{"first", "second", "urgent"} {
			go func() {
				_ = turn.Take(t.Context(), who == "urgent")
				order = append(order, who)
				turn.Give()
			}()
			synctest.Wait()
		}
		turn.Give()
		synctest.Wait()
		if !slices.Equal(order, []string{"urgent", "first", "second"}) {
			t.Errorf("served %v", order)
		}
	})
}

type port struct{ closes int }

func (p *port) Close() error { p.closes++; return nil }

func TestTheLastToLeaveCloses(t *testing.T) {
	var pool share.Pool[string, *port]
	create := func(string) *port { return new(port) }
	a, leaveA := pool.Join("x", create)
	b, leaveB := pool.Join("x", create)
	if _, _ = leaveA(), leaveA(); a != b || a.closes != 0 {
		t.Fatalf("shared: %t, closed %d times", a == b, a.closes)
	}
	_ = leaveB()
	if c, _ := pool.Join("x", create); c == a || a.closes != 1 {
		t.Errorf("reused: %t, closed %d times", c == a, a.closes)
	}
}
