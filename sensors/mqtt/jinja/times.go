package jinja

import (
	"fmt"
	"time"
)

// isoTime is how Home Assistant writes a moment.
const isoTime = "2006-01-02T15:04:05-07:00"

// timeFilters keep moments as text or as Unix times: there is no arithmetic on dates.
func timeFilters() map[string]operation {
	format := func(zone *time.Location) operation {
		return onNumber(0, func(_ call, n float64) any { return time.Unix(int64(n), 0).In(zone).Format(isoTime) })
	}
	return map[string]operation{
		"timestamp_utc":   format(time.UTC),
		"timestamp_local": format(time.Local),
		"now()":           func(call) (any, error) { return time.Now().Format(isoTime), nil },
		"utcnow()":        func(call) (any, error) { return time.Now().UTC().Format(isoTime), nil },
		"as_datetime": func(c call) (any, error) {
			if _, err := parseTime(c.in.String()); err == nil {
				return c.in, nil
			}
			return format(time.UTC)(c)
		},
		"as_timestamp": func(c call) (any, error) {
			at, err := parseTime(c.in.String())
			if err != nil {
				return c.orDefault(0, err)
			}
			return float64(at.UnixMicro()) / 1e6, nil
		},
	}
}

func parseTime(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a date", text)
}
