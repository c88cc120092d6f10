package history

import (
	"strings"
	"testing"
	"time"

	"tendril/internal/fuzztest"
)

func FuzzReader(f *testing.F) {
	w := newWriter(header{}, 1)
	w.time(time.Unix(1, 0))
	w.name("temp.value")
	w.value(21.5, false)
	fuzztest.Run(f, func(t *testing.T, stored string) {
		for _, r := readHeader([]byte(stored)); r.more(); {
			left := len(r.bytes)
			r.time()
			r.name()
			if r.value(); len(r.bytes) >= left {
				t.Fatal("a record takes no bytes, so the scan would never end")
			}
		}
	}, string(w.bytes))
}

func FuzzSpan(f *testing.F) {
	now := time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	fuzztest.Run(f, func(t *testing.T, input string) {
		since, until, _ := strings.Cut(input, "|")
		if period, err := ParsePeriod(since); err == nil && (period < 0 || period > maxPeriod) {
			t.Errorf("it is a period of %v", period)
		}
		if span, err := ParseSpan(since, until, now); err == nil && !span.Until.IsZero() && !span.Since.Before(span.Until) {
			t.Errorf("it runs from %v to %v", span.Since, span.Until)
		}
	}, "2h ago|now", "1e99y", "nanw", "yesterday|today", "2027-01-01 18:00|2027-01-01T19:00:00+02:00")
}
