package jinja

import "regexp"

// tests are what follows "is".
func tests() map[string]operation {
	all := map[string]operation{
		"in":    func(c call) (any, error) { return contains(c.First(), c.in), c.weigh(c.First(), 0) },
		"match": onPattern(1, func(c call, re *regexp.Regexp) (any, error) { return startsWith(re, c.in.String()), nil }),
	}
	all["contains"] = func(c call) (any, error) { return all["in"](c.with(c.First(), c.in)) }
	all["sameas"] = func(c call) (any, error) {
		return (c.in.isBool() || c.in.isNil()) && c.in.held == c.First().held, nil
	}
	all["divisibleby"] = func(c call) (any, error) {
		rest, err := c.operate(c.in, "%", c.First())
		return !wrap(rest).isTrue(), err
	}
	all["search"] = patternFilters()["regex_search"]
	for name, sign := range map[string]string{"eq": "==", "equalto": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="} {
		all[name], all[sign] = operator(sign), operator(sign)
	}
	for name, holds := range map[string]func(*object) bool{
		"undefined": isUndefined, "none": (*object).isNil, "string": (*object).isString, "mapping": (*object).isDict,
		"integer": (*object).isInteger, "float": (*object).isFloat,
		"boolean": (*object).isBool, "iterable": (*object).isIterable, "sequence": (*object).isIterable,
		"defined":   func(v *object) bool { return !isUndefined(v) },
		"number":    func(v *object) bool { _, ok := numeric(v); return ok },
		"list":      (*object).isList,
		"true":      func(v *object) bool { return v.held == true },
		"false":     func(v *object) bool { return v.held == false },
		"even":      func(v *object) bool { return v.isInteger() && v.Integer()%2 == 0 },
		"odd":       func(v *object) bool { return v.isInteger() && v.Integer()%2 != 0 },
		"is_number": func(v *object) bool { _, err := toNumber(v); return err == nil },
	} {
		all[name] = func(c call) (any, error) { return holds(c.in), nil }
	}
	return all
}
