package clock_test

import (
	"path/filepath"
	"testing"
	"time"

	"tendril/edge/clock"
	"tendril/internal/bootclock"
	"tendril/internal/statefile"
)

var noon = time.Date(2031, 5, 1, 12, 0, 0, 0, time.UTC)

func open(t *testing.T, path string, system time.Time, trusted bool) *clock.Clock {
	t.Helper()
	started := time.Now()
	c, err := clock.Open(path, func() (time.Time, bool) { return system.Add(time.Since(started)), trusted })
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func near(a, b time.Time) bool { return a.Sub(b).Abs() < time.Minute }

func TestTheHubDatesWhatCameBefore(t *testing.T) {
	path := filepath.Join(t.TempDir(), "clock.json")
	c := open(t, path, time.Unix(0, 0), false)
	stamp, then := c.Stamp(), bootclock.Since()
	if c.Poll() || c.Hear(time.Time{}) || !c.Date(then).IsZero() {
		t.Fatal("a date that nothing vouches for was taken")
	}
	if !c.Hear(noon) || c.Save() != nil {
		t.Fatal("the hub's date was not taken")
	}
	for _, c := range []*clock.Clock{c, open(t, path, time.Unix(0, 0), false)} {
		if zero, estimated := c.Resolve(stamp, then); estimated || !near(time.UnixMilli(zero).Add(then), noon) {
			t.Errorf("a record from before is dated %v (estimated: %t)", time.UnixMilli(zero).Add(then), estimated)
		}
	}
	if c.Hear(c.Date(bootclock.Since()).Add(200 * time.Millisecond)) {
		t.Error("a delay on the link moved the date")
	}
}

func TestATrustedSystemWinsOverTheHub(t *testing.T) {
	c := open(t, filepath.Join(t.TempDir(), "clock.json"), noon, true)
	if c.Hear(noon.Add(time.Hour)); !near(c.Date(bootclock.Since()), noon) {
		t.Errorf("the date is %v", c.Date(bootclock.Since()))
	}
}

func TestEarlierBoots(t *testing.T) {
	path, lastWeek := filepath.Join(t.TempDir(), "clock.json"), noon.AddDate(0, 0, -7).UnixMilli()
	if err := statefile.Write(path, 1, []clock.Boot{{ID: "dated", Zero: lastWeek}}); err != nil {
		t.Fatal(err)
	}
	c := open(t, path, noon, true)
	justBefore := c.Date(0).Add(-time.Hour).UnixMilli()
	for _, want := range []struct {
		stamp     clock.Boot
		zero      int64
		estimated bool
	}{
		{clock.Boot{ID: "dated"}, lastWeek, false},
		{clock.Boot{ID: "plausible", Zero: lastWeek + 1}, lastWeek + 1, true},
		{clock.Boot{ID: "1970"}, justBefore, true},
		{clock.Boot{ID: "future", Zero: noon.AddDate(9, 0, 0).UnixMilli()}, justBefore, true},
	} {
		if zero, estimated := c.Resolve(want.stamp, time.Hour); zero != want.zero || estimated != want.estimated {
			t.Errorf("got %d, %t; want %+v", zero, estimated, want)
		}
	}
}
