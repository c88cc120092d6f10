package audit

import (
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
