package cond

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tendril/internal/rule/window"
	"tendril/internal/suggest"
	"tendril/nodeproto"
)

func (c *Compiler) name(n *node) (term, error) {
	_, isReading := c.Catalog.Readings[n.text]
	switch {
	case !isReading && isEvent(n.text):
		return c.event(n)
	case slices.Contains(calendarNames, n.text):
		return c.calendar(n)
	}
	slot, err := c.reading(n)
	if err != nil {
		return term{}, err
	}
	return term{kind: kindOf(c.Inputs.Readings[slot].Type), eval: c.Inputs.shown[n.text]}, nil
}

// reading returns where in an [Env] the reading that n names will be.
func (c *Compiler) reading(n *node) (int, error) {
	field, ok := c.Catalog.Readings[n.text]
	switch {
	case n.form != name || !ok && isEvent(n.text):
		return 0, errorAt(n.column, "the name of a reading is needed here, not %s", n.describe())
	case !ok && (c.Catalog.Pending == nil || !strings.Contains(n.text, ".") || !c.Catalog.Pending(n.text)):
		return 0, c.unknownReading(n)
	}
	slot := place(&c.Inputs.Readings, Input{Name: n.text, Field: field})
	c.show(n.text, func(env *Env) Value { return env.Readings[slot].Value.As(field.Type) })
	return slot, nil
}

// place returns the index of item, which it appends if it is new.
func place[T comparable](items *[]T, item T) int {
	if i := slices.Index(*items, item); i >= 0 {
		return i
	}
	*items = append(*items, item)
	return len(*items) - 1
}

func (c *Compiler) unknownReading(n *node) error {
	names := slices.Sorted(maps.Keys(c.Catalog.Readings))
	fields := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, n.text+".") })
	word, likely := suggest.Nearest(n.text, calendarNames)
	switch {
	case len(fields) == 1:
		return errorAt(n.column, "%q is not a whole reading; did you mean %q?", n.text, fields[0])
	case len(fields) > 1:
		return errorAt(n.column, "%q is not a whole reading%s", n.text, suggest.Hint(n.text+".value", fields))
	case quantity.MatchString(n.text):
		return errorAt(n.column, "%.40q is neither a number nor a length of time such as 30s or 5m", n.text)
	case likely:
		return errorAt(n.column, "unknown name %.80q; did you mean %q?", n.text, word)
	case len(names) == 0:
		return errorAt(n.column, "unknown reading %.80q; there are no readings here", n.text)
	}
	return errorAt(n.column, "unknown reading %.80q%s", n.text, suggest.Hint(n.text, names))
}

func (c *Compiler) available(n *node) (term, error) {
	if arg := n.args[0]; arg.form == name && c.OnEvent && isEvent(arg.text) {
		field, err := c.compile(arg)
		return term{kind: boolean, eval: func(env *Env) Value { return truthValue(field.eval(env).Known()) }}, err
	}
	slot, err := c.reading(n.args[0])
	return term{kind: boolean, eval: func(env *Env) Value {
		if r := env.Readings[slot]; !r.Awaited {
			return truthValue(r.Value.Known())
		}
		return Value{}
	}}, err
}

func (c *Compiler) age(n *node) (term, error) {
	slot, err := c.reading(n.args[0])
	eval := func(env *Env) Value {
		r := env.Readings[slot]
		return Value{kind: duration, num: (env.Mono - r.At).Seconds(), drift: 1, unsure: !r.Seen}
	}
	c.show("age("+n.args[0].text+")", eval)
	return term{kind: duration, eval: eval}, err
}

var statistics = map[string]func(window.Stats) (float64, bool){
	"mean": func(s window.Stats) (float64, bool) { return s.Mean, true },
	"min":  func(s window.Stats) (float64, bool) { return s.Min, true },
	"max":  func(s window.Stats) (float64, bool) { return s.Max, true },
	"rate": func(s window.Stats) (float64, bool) { return s.Rate, s.HasRate },
}

func (c *Compiler) window(n *node) (term, error) {
	of, over := n.args[0], n.args[1]
	reading, err := c.reading(of)
	if err != nil {
		return term{}, err
	}
	if c.Inputs.Readings[reading].Type == nodeproto.Text {
		return term{}, errorAt(of.column, "%s is text, which has no %s", of.text, n.text)
	}
	length, err := nodeproto.ParseDuration(over.text)
	if err != nil || over.form != literal || length < MinSpan || length > MaxSpan {
		return term{}, errorAt(over.column, "%s needs a length of time from 1s to 7d, as in %s(%s, 5m)", n.text, n.text, of.text)
	}
	slot := place(&c.Inputs.Windows, Span{Reading: reading, Length: length})
	if slot >= MaxWindows {
		return term{}, errorAt(n.column, "a rule may have %d windows at most", MaxWindows)
	}
	pick := statistics[n.text]
	eval := func(env *Env) Value {
		w := env.Windows[slot]
		stats, ok := w.Stats(env.Mono)
		if next, moving := w.Next(); moving {
			env.WakeAt(next)
		}
		if value, has := pick(stats); ok && has {
			return numeric(value)
		}
		return Value{}
	}
	c.show(fmt.Sprintf("%s(%s, %s)", n.text, of.text, over.text), eval)
	return term{kind: number, eval: eval}, nil
}
