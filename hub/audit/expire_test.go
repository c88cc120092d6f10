package audit

import (
	"errors"
	"log/slog"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"tendril/internal/blob"
	"tendril/internal/disk"
)

// bounded records for some rounds of five hours, with a restart in each.
func bounded(t *testing.T, dir string, limit blob.Limit, rounds int, afterEach func()) {
	synctest.Test(t, func(t *testing.T) {
		for range rounds {
			l := New(dir, slog.Default())
			for range 10 {
				l.Record(Entry{Action: "call"})
			}
			check(t, os.Chtimes(dayFile(dir, l.stem), time.Now(), time.Now())) // files do not share a bubble's clock
			time.Sleep(5 * time.Hour)
			check(t, l.Expire(limit))
			check(t, l.Close())
			afterEach()
		}
	})
}

func TestALimitKeepsTheChainWhole(t *testing.T) {
	for _, limit := range []blob.Limit{{MaxSize: 8 << 10}, {MaxAge: 16 * time.Hour}} {
		dir := t.TempDir()
		bounded(t, dir, limit, 12, func() { verify(t, dir, "", "") })
		r := verify(t, dir, "", "")
		if r.Entries < 20 || r.Entries > 40 || r.Expired.Seq != r.Head.Seq-uint64(r.Entries) || disk.Size(dir) > 32<<10 {
			t.Errorf("%+v leaves %d bytes: %+v", limit, disk.Size(dir), r)
		}
		if latest, err := New(dir, slog.Default()).Recent(100); err != nil || len(latest) != r.Entries || latest[len(latest)-1].Seq != r.Head.Seq {
			t.Errorf("%+v: %d entries are listed: %v", limit, len(latest), err)
		}

		paths, err := dayFiles(dir)
		check(t, err)
		check(t, os.Remove(paths[0]))
		verify(t, dir, "", "are missing")
	}
}

func TestAKeptHeadVouchesForNoLaterRemoval(t *testing.T) {
	dir := t.TempDir()
	var heads []Head
	bounded(t, dir, blob.Limit{MaxSize: 8 << 10}, 6, func() { heads = append(heads, verify(t, dir, "", "").Head) })
	verify(t, dir, "", "", heads[5])
	verify(t, dir, "", "are missing", heads[4])
	verify(t, dir, day1, "", heads[4])
}

func TestNothingExpiresUnlessThatCanBeNoted(t *testing.T) {
	dir := t.TempDir()
	record(t, dir, 2)
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(48 * time.Hour)
		check(t, os.Mkdir(dayFile(dir, day3), 0o700))
		check(t, os.Chtimes(dayFile(dir, day1), time.Time{}, time.Now().AddDate(-1, 0, 0)))
		if err := New(dir, slog.New(slog.DiscardHandler)).Expire(blob.Limit{MaxAge: 30 * 24 * time.Hour}); err == nil {
			t.Error("the note was written to a folder")
		}
		check(t, os.Remove(dayFile(dir, day3)))
	})
	verify(t, dir, "", "")
}

func TestABurstOverTheLimitLeavesTheLatestEntries(t *testing.T) {
	dir := t.TempDir()
	bounded(t, dir, blob.Limit{MaxSize: 1 << 10}, 3, func() {
		if r := verify(t, dir, "", ""); r.Entries < 10 || r.Entries > 12 {
			t.Errorf("%d entries are left, want the last ten and the notes on removals", r.Entries)
		}
	})
}

func TestATraceIsFoundHoweverItsDayIsSplit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(t.TempDir(), slog.Default())
		for range 10 {
			l.Record(Entry{Action: "call", Trace: "wanted"})
			time.Sleep(time.Hour)
			check(t, l.split(blob.Limit{MaxSize: 1}))
		}
		if found, err := l.Traced("wanted"); err != nil || len(found) != 10 {
			t.Errorf("%d entries were found: %v", len(found), err)
		}
		check(t, l.Close())
	})
}

// recordOn is one life of a hub whose clock stands that many days after the first.
func recordOn(t *testing.T, dir string, day, entries int) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Duration(day) * 24 * time.Hour)
		l := New(dir, slog.Default())
		for range entries {
			l.Record(Entry{Action: "call"})
		}
		check(t, l.Close())
		check(t, os.Chtimes(dayFile(dir, l.stem), time.Now(), time.Now()))
	})
}

func TestAnEmptyFileHoldsUpNoRemoval(t *testing.T) {
	dir := t.TempDir()
	recordOn(t, dir, 0, 10)
	recordOn(t, dir, 50, 10)
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(50*24*time.Hour + time.Hour)
		l := New(dir, slog.Default())
		check(t, l.split(blob.Limit{MaxSize: 1}))
		check(t, os.Chtimes(dayFile(dir, time.Now().UTC().Format(laterInDay)), time.Now(), time.Now()))
		time.Sleep(24 * time.Hour)
		check(t, errors.Join(l.Expire(blob.Limit{MaxAge: 30 * 24 * time.Hour}), l.Close()))
	})
	if r := verify(t, dir, "", ""); r.Expired.Seq != 10 {
		t.Errorf("entries up to %d expired, want 10", r.Expired.Seq)
	}
}

func TestAClockThatWasWrongCostsNoLaterEntries(t *testing.T) {
	const month, today = 30 * 24 * time.Hour, 102
	for name, c := range map[string]struct {
		days    []int // with ten entries each, which take about 2 KiB
		limit   blob.Limit
		expired uint64
	}{
		"ahead, under a size":          {[]int{900, 901, 101}, blob.Limit{MaxSize: 4 << 10}, 10},
		"behind, under a size":         {[]int{100, 101, 0}, blob.Limit{MaxSize: 4 << 10}, 10},
		"behind, under an age":         {[]int{1, 100, 0}, blob.Limit{MaxAge: month}, 10},
		"ahead long ago, under an age": {[]int{900, 1, 101}, blob.Limit{MaxAge: month}, 20},
		"ahead just now, under an age": {[]int{1, 101, 900}, blob.Limit{MaxAge: month}, 10},
	} {
		dir := t.TempDir()
		for _, day := range c.days {
			recordOn(t, dir, day, 10)
		}
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(today * 24 * time.Hour)
			l := New(dir, slog.Default())
			check(t, errors.Join(l.Expire(c.limit), l.Close()))
		})
		// What is left is the end of the chain, and the note.
		if r := verify(t, dir, "", ""); r.Expired.Seq != c.expired || uint64(r.Entries) != 31-c.expired {
			t.Errorf("%s: entries up to %d expired and %d are left, want only the first %d gone", name, r.Expired.Seq, r.Entries, c.expired)
		}
	}
}
