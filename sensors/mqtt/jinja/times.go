package jinja

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
)

// isoTime is how Home Assistant writes a moment.
const isoTime = "2006-01-02T15:04:05-07:00"

// timeFilters keep moments as text or as Unix times, to the second.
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
		"as_timestamp": stamp, ".timestamp": stamp,
		"as_local":   onTime(func(_ call, at time.Time) (any, error) { return at.Local().Format(isoTime), nil }),
		".isoformat": onTime(func(_ call, at time.Time) (any, error) { return at.Format(isoTime), nil }),
		".strftime":  onTime(func(c call, at time.Time) (any, error) { return strftime(at, c.First().String()) }),
		"timestamp_custom": func(c call) (any, error) {
			n, err := toNumber(c.in)
			if err != nil {
				return c.orDefault(2, err)
			}
			zone := map[bool]*time.Location{true: time.Local, false: time.UTC}[orValue(c.arg(1, "local"), true).isTrue()]
			return strftime(time.Unix(int64(n), 0).In(zone), orValue(c.arg(0, "date_format"), "%Y-%m-%d %H:%M:%S").String())
		},
		"strptime": strptime, "timedelta()": timedelta,
	}
}

func onTime(apply func(call, time.Time) (any, error)) operation {
	return func(c call) (any, error) {
		at, err := parseTime(c.in.String())
		if err != nil {
			return nil, err
		}
		return apply(c, at)
	}
}

func stamp(c call) (any, error) {
	at, err := parseTime(c.in.String())
	if err != nil {
		return c.orDefault(0, err)
	}
	return float64(at.UnixMicro()) / 1e6, nil
}

func timedelta(c call) (any, error) {
	units := map[string]float64{"weeks": 7 * 86400, "days": 86400, "hours": 3600, "minutes": 60, "seconds": 1, "milliseconds": 1e-3}
	var seconds float64
	for name, count := range c.KwArgs {
		if units[name] == 0 || !count.isNumber() {
			return nil, fmt.Errorf("timedelta cannot take %.40q as %.40s", count, name)
		}
		seconds += count.Float() * units[name]
	}
	if len(c.Args) > 0 || math.Abs(seconds) > math.MaxInt64/2e9 {
		return nil, errors.New("timedelta takes named units, and a century at most")
	}
	return time.Duration(seconds * float64(time.Second)), nil
}

// clock writes a duration as Python does, without fractions of a second.
func clock(d time.Duration) string {
	days := int(math.Floor(d.Hours() / 24))
	rest := int((d - time.Duration(days)*24*time.Hour).Seconds())
	text := fmt.Sprintf("%d:%02d:%02d", rest/3600, rest/60%60, rest%60)
	switch days {
	case 0:
		return text
	case 1, -1:
		return fmt.Sprintf("%d day, %s", days, text)
	}
	return fmt.Sprintf("%d days, %s", days, text)
}

// directives replaces each of format's with what fill makes of its Go layout.
func directives(format string, fill func(layout string) string) (string, error) {
	layouts := map[string]string{
		"Y": "2006", "y": "06", "m": "01", "d": "02", "H": "15", "I": "03", "M": "04", "S": "05", "p": "PM",
		"a": "Mon", "A": "Monday", "b": "Jan", "B": "January", "z": "-0700", "Z": "MST",
	}
	pieces := strings.Split(format, "%")
	for i, piece := range pieces[1:] {
		layout := layouts[piece[:min(len(piece), 1)]]
		if layout == "" {
			return "", fmt.Errorf("the date format %.40q is not supported", format)
		}
		pieces[i+1] = fill(layout) + piece[1:]
	}
	return strings.Join(pieces, ""), nil
}

func strftime(at time.Time, format string) (any, error) { return directives(format, at.Format) }

func strptime(c call) (any, error) {
	layout, err := directives(c.First().String(), func(layout string) string { return strings.Replace(layout, "-", "Z", 1) })
	if err != nil {
		return nil, err
	}
	at, err := time.ParseInLocation(layout, c.in.String(), time.Local)
	if err != nil {
		at, err = time.ParseInLocation(strings.Replace(layout, "Z0700", "Z07:00", 1), c.in.String(), time.Local)
	}
	if err != nil {
		return c.orDefault(1, fmt.Errorf("%.40q is not a date of the form %.40q", c.in, c.First()))
	}
	return at.Format(isoTime), nil
}

func parseTime(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04:05", time.DateTime, time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a date", text)
}
