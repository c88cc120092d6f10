package jinja

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// object is a value with Python's manners. It holds one of the types of [Vars], a
// [dictionary], a [namespace], a [time.Duration] or [undefined].
type object struct{ held any }

// dictionary is one that a template wrote. Its keys need not be text.
type dictionary []entry

type entry struct{ key, value *object }

func wrap(value any) *object {
	switch v := value.(type) {
	case *object:
		return v
	case []*object:
		return listOf(v)
	case []string:
		return listOf(v)
	}
	return &object{value}
}

func listOf[T any](items []T) *object {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = wrap(item).held
	}
	return &object{list}
}

func is[T any](o *object) bool {
	_, ok := o.held.(T)
	return ok
}

func (o *object) isNil() bool      { return o.held == nil }
func (o *object) isBool() bool     { return is[bool](o) }
func (o *object) isInteger() bool  { return is[int](o) }
func (o *object) isFloat() bool    { return is[float64](o) }
func (o *object) isString() bool   { return is[string](o) }
func (o *object) isList() bool     { return is[[]any](o) }
func (o *object) isNumber() bool   { return o.isInteger() || o.isFloat() }
func (o *object) isDict() bool     { return is[map[string]any](o) || is[namespace](o) || is[dictionary](o) }
func (o *object) isIterable() bool { return o.isString() || o.isList() || o.isDict() }

func (o *object) isTrue() bool {
	if text, ok := o.held.(string); ok {
		return text != ""
	}
	return o.held == true || o.Float() != 0 || o.Len() > 0
}

// Float is zero for what is not a number.
func (o *object) Float() float64 {
	if n, whole := o.held.(int); whole {
		return float64(n)
	}
	n, _ := o.held.(float64)
	return n
}

func (o *object) Integer() int { return int(o.Float()) }

func (o *object) Len() int {
	switch v := o.held.(type) {
	case string:
		return len([]rune(v))
	case []any:
		return len(v)
	case map[string]any:
		return len(v)
	}
	return len(o.entries())
}

// Index returns an item of a list or a character of a text, or else what is undefined.
func (o *object) Index(i int) *object {
	if list, ok := o.held.([]any); ok && i < len(list) {
		return wrap(list[i])
	} else if o.isString() && i < o.Len() {
		return o.Slice(i, i+1)
	}
	return wrap(undefined{})
}

// Slice is of a list or a text.
func (o *object) Slice(from, to int) *object {
	to = min(max(to, 0), o.Len())
	from = min(max(from, 0), to)
	if list, ok := o.held.([]any); ok {
		return wrap(list[from:to])
	}
	return wrap(string([]rune(o.held.(string))[from:to]))
}

// entries are those of any kind of dictionary. A payload's come sorted by key.
func (o *object) entries() (all dictionary) {
	fields, _ := o.held.(map[string]any)
	switch v := o.held.(type) {
	case dictionary:
		return v
	case namespace:
		fields = v
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		all = append(all, entry{wrap(key), wrap(fields[key])})
	}
	return all
}

// items are what a loop over o sees.
func items(o *object) (all []*object) {
	switch v := o.held.(type) {
	case string:
		for _, r := range v {
			all = append(all, wrap(string(r)))
		}
	case []any:
		for _, item := range v {
			all = append(all, wrap(item))
		}
	}
	for _, e := range o.entries() {
		all = append(all, e.key)
	}
	return all
}

// String is Python's str.
func (o *object) String() string {
	switch v := o.held.(type) {
	case nil:
		return "None"
	case undefined:
		return ""
	case string:
		return v
	case bool:
		return map[bool]string{true: "True", false: "False"}[v]
	case time.Duration:
		return clock(v)
	case int:
		return strconv.Itoa(v)
	case float64:
		if v == math.Trunc(v) {
			return strconv.FormatFloat(v, 'f', 1, 64)
		}
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	var parts []string
	if o.isList() {
		for _, item := range items(o) {
			parts = append(parts, item.quoted())
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	for _, e := range o.entries() {
		parts = append(parts, e.key.quoted()+": "+e.value.quoted())
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

func (o *object) quoted() string {
	if o.isString() {
		return "'" + o.String() + "'"
	}
	return o.String()
}

// plain is o for package json, or false if any of it is undefined.
func (o *object) plain() (_ any, defined bool) {
	list, fields, defined := []any{}, map[string]any{}, true
	take := func(part *object) any {
		plain, ok := part.plain()
		defined = defined && ok
		return plain
	}
	switch {
	case o.isList():
		for _, item := range items(o) {
			list = append(list, take(item))
		}
		return list, defined
	case o.isDict():
		for _, e := range o.entries() {
			fields[e.key.String()] = take(e.value)
		}
		return fields, defined
	}
	return o.held, !isUndefined(o)
}
