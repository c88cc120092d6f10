package history

import (
	"strconv"
	"strings"
	"time"

	"tendril/nodeproto"
)

const (
	day  = 24 * time.Hour
	year = 365 * day
	// maxPeriod keeps sums of periods and dates far from overflowing.
	maxPeriod = 100 * year
)

// ParsePeriod is [nodeproto.ParseDuration] with weeks ("2w") and years ("1y").
func ParsePeriod(text string) (time.Duration, error) {
	period, err := nodeproto.ParseDuration(text)
	for suffix, unit := range map[string]time.Duration{"w": 7 * day, "y": year} {
		number, found := strings.CutSuffix(strings.ToLower(strings.TrimSpace(text)), suffix)
		if count, bad := strconv.ParseFloat(strings.TrimSpace(number), 64); found && bad == nil && count >= 0 {
			period, err = time.Duration(min(count*float64(unit), float64(maxPeriod))), nil
		}
	}
	if err != nil {
		return 0, nodeproto.Refuse(nodeproto.CodeBadArgs, "%.40q is not a length of time: write it with a unit, as in 30s, 5m, 2h, 7d, 4w or 2y", text)
	}
	return min(period, maxPeriod), nil
}

// FormatPeriod writes a length of time in its two largest units at most, as in "7d" or "3h20m".
func FormatPeriod(period time.Duration) (text string) {
	if period < time.Minute {
		return period.Round(time.Millisecond).String()
	}
	units := []time.Duration{day, time.Hour, time.Minute, time.Second}
	first := 0
	for period < units[first] {
		first++
	}
	for i := first; i <= first+1; i++ {
		if count := period / units[i]; count > 0 {
			text += strconv.Itoa(int(count)) + "dhms"[i:i+1]
		}
		period %= units[i]
	}
	return text
}

// parseTime reads a period before now, a day by name, or a date in now's zone.
func parseTime(what, text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	y, m, d := now.Date()
	switch word := strings.ToLower(text); word {
	case "":
		return time.Time{}, nil
	case "now":
		return now, nil
	case "today":
		return time.Date(y, m, d, 0, 0, 0, 0, now.Location()), nil
	case "yesterday":
		return time.Date(y, m, d-1, 0, 0, 0, 0, now.Location()), nil
	default:
		if period, err := ParsePeriod(strings.TrimPrefix(strings.TrimSuffix(word, " ago"), "-")); err == nil {
			return now.Add(-period), nil
		}
	}
	stamp := strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, stamp, now.Location()); err == nil && t.Year() >= 1900 && t.Before(dusk) {
			return t, nil
		}
	}
	return time.Time{}, nodeproto.Refuse(nodeproto.CodeBadArgs,
		`%s: %.40q is not a time: write a period before now (2h, 7d), today, yesterday, a date (2027-01-31, "2027-01-31 18:00") or RFC 3339`, what, text)
}

// ParseSpan reads the ends of a span as people write them. An empty one is open.
func ParseSpan(since, until string, now time.Time) (span Span, err error) {
	if span.Since, err = parseTime("since", since, now); err != nil {
		return span, err
	}
	if span.Until, err = parseTime("until", until, now); err == nil && until != "" && !span.Until.IsZero() && !span.Since.Before(span.Until) {
		err = nodeproto.Refuse(nodeproto.CodeBadArgs, "since (%s) must be before until (%s)", span.Since.Format(time.RFC3339), span.Until.Format(time.RFC3339))
	}
	return span, err
}

// Closed gives the span an end at now if it has none, and this length if it has no start.
func (s Span) Closed(now time.Time, length time.Duration) Span {
	if s.Until.IsZero() {
		s.Until = now
	}
	if s.Since.IsZero() {
		s.Since = s.Until.Add(-length)
	}
	return s
}
