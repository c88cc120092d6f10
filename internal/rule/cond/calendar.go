package cond

import (
	"slices"
	"strings"
	"time"

	"tendril/internal/schedule"
	"tendril/nodeproto"
)

const day = 24 * time.Hour

var (
	calendarNames = []string{"minute", "hour", "day", "month", "weekday", "sunrise", "sunset"}
	weekdays      = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}

	dateParts = map[string]func(time.Time) Value{
		"minute":  func(t time.Time) Value { return numeric(float64(t.Minute())) },
		"hour":    func(t time.Time) Value { return numeric(float64(t.Hour())) },
		"day":     func(t time.Time) Value { return numeric(float64(t.Day())) },
		"month":   func(t time.Time) Value { return numeric(float64(t.Month())) },
		"weekday": func(t time.Time) Value { return textValue(weekdays[t.Weekday()]) },
	}
)

func (c *Compiler) calendar(n *node) (term, error) {
	part, ok := dateParts[n.text]
	if !ok {
		return term{}, errorAt(n.column, `%s belongs in between, as in between(sunset - 30m, sunrise)`, n.text)
	}
	return term{kind: part(time.Time{}).kind, eval: c.byClock(part)}, nil
}

// byClock evaluates a function of the local time, which is unknown while the date is.
func (c *Compiler) byClock(of func(time.Time) Value) evaluator {
	c.Inputs.Clock = true
	zone := c.Catalog.Location()
	return func(env *Env) Value {
		if !env.WatchClock() {
			return Value{}
		}
		return of(env.Wall.In(zone))
	}
}

// checkWeekday refuses a comparison with a day that weekday will never be.
func checkWeekday(a, b *node) error {
	if a.form == name && a.text == "weekday" && b.form == literal && !slices.Contains(weekdays, b.text) {
		return errorAt(b.column, "%.40q is not a weekday; choose from %s", b.text, strings.Join(weekdays, ", "))
	}
	return nil
}

// anchor is what a time of day is counted from.
type anchor uint8

const (
	midnight anchor = iota
	sunrise
	sunset
)

// mark is a time of day, such as "22:00" or sunset - 30m.
type mark struct {
	anchor anchor
	offset time.Duration
}

// anchors say where on the clock's face each anchor lies on one day. Far from
// the equator that can be before 00:00 or after 24:00.
type anchors [3]time.Duration

func (a anchors) at(m mark) time.Duration { return a[m.anchor] + m.offset }

func (c *Compiler) mark(n *node) (mark, error) {
	switch {
	case n.form == name && (n.text == "sunrise" || n.text == "sunset"):
		if c.Catalog.Position == nil || !c.Catalog.Position.Valid() {
			return mark{}, errorAt(n.column, "%s needs the place: set a latitude (-90 to 90) and a longitude (-180 to 180)", n.text)
		}
		if n.text == "sunrise" {
			return mark{anchor: sunrise}, nil
		}
		return mark{anchor: sunset}, nil
	case n.form == infix && (n.text == "+" || n.text == "-"):
		m, err := c.mark(n.args[0])
		if err != nil {
			return mark{}, err
		}
		by, err := nodeproto.ParseDuration(n.args[1].text)
		if err != nil || n.args[1].form != literal || by > day/2 {
			return mark{}, errorAt(n.args[1].column, "a time of day can be moved by up to 12h, as in sunset - 30m")
		}
		if n.text == "-" {
			by = -by
		}
		return mark{anchor: m.anchor, offset: m.offset + by}, nil
	case n.value.kind == text && n.text == "24:00":
		return mark{offset: day}, nil
	}
	t, err := time.Parse("15:04", n.text)
	if err != nil {
		return mark{}, errorAt(n.column, `%s is not a time of day; write "06:30", "22:00", sunrise or sunset`, n.describe())
	}
	return mark{offset: sinceMidnight(t, t)}, nil
}

// sinceMidnight is where t lies on the clock's face, counted from the start of date.
func sinceMidnight(t, date time.Time) time.Duration {
	face := time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), 0, 0, time.UTC)
	return face.Sub(time.Date(date.Year(), date.Month(), date.Day(), 0, 0, 0, 0, time.UTC))
}

// period is a part of each day. It includes its start and not its end.
type period struct {
	from, to mark
	position *schedule.Position // nil unless the sun matters
}

func (c *Compiler) between(n *node) (term, error) {
	from, err := c.mark(n.args[0])
	if err != nil {
		return term{}, err
	}
	to, err := c.mark(n.args[1])
	if err != nil {
		return term{}, err
	}
	if from == to {
		return term{}, errorAt(n.column, "between needs two different times")
	}
	// Whether the period crosses midnight is settled here, on an average day, so
	// that between(sunset, "22:00") is empty in a northern summer instead of
	// lasting 23 hours. The slack lets between("06:30", sunrise) mean the morning.
	p, slack := period{from: from, to: to}, time.Duration(0)
	if from.anchor != midnight || to.anchor != midnight {
		p.position = c.Catalog.Position
	}
	if from.anchor != to.anchor {
		slack = 4 * time.Hour
	}
	if average := (anchors{sunrise: 6 * time.Hour, sunset: 18 * time.Hour}); average.at(from)-average.at(to) >= slack {
		p.to.offset += day
	}
	return term{kind: boolean, eval: c.byClock(func(t time.Time) Value { return truthValue(p.contains(t)) })}, nil
}

func (p period) contains(t time.Time) bool {
	var today anchors
	if p.position != nil {
		sun := p.position.Daylight(t)
		sunToSun := p.from.anchor != p.to.anchor && p.from.anchor != midnight && p.to.anchor != midnight
		if sunToSun && (sun.PolarDay() || sun.PolarNight()) {
			return sun.PolarDay() == (p.from.anchor == sunrise)
		}
		today = anchors{sunrise: sinceMidnight(sun.Rise, t), sunset: sinceMidnight(sun.Set, t)}
	}
	elapsed := (sinceMidnight(t, t) - today.at(p.from)) % day
	return (elapsed+day)%day < today.at(p.to)-today.at(p.from)
}
