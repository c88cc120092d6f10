package audit

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tendril/internal/statefile"
)

const maxProblems = 100

// Report is what [Verify] found.
type Report struct {
	// Entries counts the chained lines, Unchained those from before there was a
	// chain, and Torn those that a crash or a full disk cut short.
	Entries   int `json:"entries"`
	Unchained int `json:"unchained"`
	Torn      int `json:"torn"`
	// Head is the last entry. Kept elsewhere, it shows later whether the log was rewritten.
	Head Head `json:"head,omitzero"`
	// Anchored is the last entry whose loss would have shown.
	Anchored uint64 `json:"anchored"`
	// Expired is the last entry that the log itself says was removed under its limit.
	Expired Head `json:"expired,omitzero"`
	// Problems has the first hundred.
	Problems []string `json:"problems"`
	// Hubs has the head of each chain in a cluster. The counts and problems are then
	// those of all the chains, while Head and Anchored stay this hub's own.
	Hubs map[string]Head `json:"hubs,omitempty"`
	// ExpiredElsewhere is Expired for each other hub's chain that has lost any entries.
	ExpiredElsewhere map[string]Head `json:"expiredElsewhere,omitempty"`
}

// run is lines of one file that follow each other in the chain. A clock that is
// set back spreads the chain over the files in any order, so runs are joined last.
type run struct {
	place string
	first uint64
	prev  string
	last  Head
}

type verifier struct {
	Report
	heads []Head
	// vouched is the last entry whose word on a removal is taken. A kept head vouches for none after it.
	vouched uint64
	runs    []run
}

// Verify checks the log in dir, from the day since on if that is set. kept are
// heads from earlier reports, which must still be there. A hub may be writing.
// In a cluster it checks the other hubs' chains as well.
func Verify(dir, since string, kept ...Head) (Report, error) {
	report, err := verifyChain(dir, since, kept...)
	if err == nil {
		err = report.addOthers(dir, since)
	}
	return report, err
}

func verifyChain(dir, since string, kept ...Head) (Report, error) {
	v := verifier{Report: Report{Problems: []string{}}, heads: kept, vouched: math.MaxUint64}
	for _, head := range kept {
		v.vouched = min(v.vouched, head.Seq)
	}
	var known anchor
	if err := statefile.Read(filepath.Join(dir, headFile), headVersion, &known); err != nil {
		v.problem("%v", err)
	} else if known.Seq > 0 && known.Day >= since {
		v.heads = append(slices.Clip(kept), known.Head)
	}
	days, err := dayFiles(dir)
	if err != nil {
		return v.Report, err
	}
	for _, path := range days {
		if filepath.Base(path) < since {
			continue
		} else if err := v.read(path); err != nil {
			if now, _ := dayFiles(dir); !slices.Contains(now, path) { // it has just expired
				return verifyChain(dir, since, kept...)
			}
			return v.Report, fmt.Errorf("%s: %w", path, err)
		}
	}
	v.join(since != "")
	return v.Report, nil
}

func (v *verifier) problem(format string, args ...any) {
	if len(v.Problems) < maxProblems {
		v.Problems = append(v.Problems, fmt.Sprintf(format, args...))
	}
}

func (v *verifier) read(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	name, last := filepath.Base(path), Head{}
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, maxLine)
	for number := 1; lines.Scan(); number++ {
		var e Entry
		place := fmt.Sprintf("%s:%d", name, number)
		switch {
		case json.Unmarshal(lines.Bytes(), &e) != nil:
			v.Torn++ // had it been an entry, the chain would show the gap
			continue
		case e.Version > format:
			return fmt.Errorf("line %d has format %d, and this program knows only %d", number, e.Version, format)
		case e.Version < format && e.Hash == "":
			if v.Unchained++; v.Entries > 0 {
				v.problem("%s: this line is outside the chain: it was added by hand, or by an older Tendril", place)
			}
			continue
		case !sealed(lines.Bytes(), e.Hash):
			v.problem("%s: entry %d has been changed", place, e.Seq)
		case !strings.HasPrefix(name, e.Time.Format(time.DateOnly)):
			v.problem("%s: entry %d belongs to another day", place, e.Seq)
		case e.Seq < last.Seq:
			v.problem("%s: entry %d comes after entry %d", place, e.Seq, last.Seq)
		}
		if last.Seq == 0 || e.Seq != last.Seq+1 || e.Prev != last.Hash {
			v.runs = append(v.runs, run{place: place, first: e.Seq, prev: e.Prev})
		}
		last = Head{e.Seq, e.Hash}
		v.runs[len(v.runs)-1].last = last
		v.Entries++
		if e.Action == expiry && e.Seq <= v.vouched {
			if through, err := ParseHead(e.Detail); err == nil && through.Seq > v.Expired.Seq {
				v.Expired = through
			}
		}
		if slices.ContainsFunc(v.heads, func(h Head) bool { return h.Seq == last.Seq && h != last }) {
			v.problem("%s: entry %d is not the one that was noted as the head, so the log has been rewritten", place, e.Seq)
		}
	}
	return lines.Err()
}

func (v *verifier) join(midway bool) {
	slices.SortStableFunc(v.runs, func(a, b run) int { return cmp.Compare(a.first, b.first) })
	for i, r := range v.runs {
		switch {
		case i == 0 && midway:
		case r.first > v.Head.Seq+1 && (r.first <= v.Expired.Seq || v.Expired == Head{r.first - 1, r.prev}):
		case r.first > v.Head.Seq+1:
			v.problem("%s: entries %d to %d are missing before this one", r.place, v.Head.Seq+1, r.first-1)
		case r.first <= v.Head.Seq:
			v.problem("%s: there is more than one entry %d", r.place, r.first)
		case r.prev != v.Head.Hash:
			v.problem("%s: the entry before this one has been replaced", r.place)
		}
		if r.last.Seq > v.Head.Seq {
			v.Head = r.last
		}
	}
	for _, head := range v.heads {
		if v.Anchored = max(v.Anchored, head.Seq); head.Seq > v.Head.Seq {
			v.problem("the log ends at entry %d, but once went on to %d: its end has been cut off", v.Head.Seq, head.Seq)
		} else if head.Seq < v.runs[0].first {
			v.problem("the head at entry %d is before the part that was checked", head.Seq)
		}
	}
}
