package jinja

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func listFilters() map[string]operation {
	length := func(c call) (any, error) { return c.in.Len(), nil }
	end := func(i int) operation {
		return func(c call) (any, error) {
			all, err := c.sorted(c.arg(1, "attribute"))
			if err != nil {
				return nil, err
			}
			return c.item(wrap(all), wrap(i))
		}
	}
	return map[string]operation{
		"length": length, "count": length, "min": end(0), "max": end(-1), "map": mapItems,
		"list":   func(c call) (any, error) { return items(c.in), nil },
		"first":  func(c call) (any, error) { return c.item(c.in, wrap(0)) },
		"last":   func(c call) (any, error) { return c.item(c.in, wrap(-1)) },
		"select": choose(true, false), "selectattr": choose(true, true),
		"reject": choose(false, false), "rejectattr": choose(false, true),
		"sum": sum, "reverse": reverse,
		"sort": func(c call) (any, error) {
			all, err := c.sorted(c.arg(2, "attribute"))
			if orValue(c.arg(0, "reverse"), false).isTrue() {
				slices.Reverse(all)
			}
			return all, err
		},
		"average": func(c call) (any, error) {
			total, err := sum(c.with(c.in))
			if err != nil || c.in.Len() == 0 {
				return c.orDefault(0, cmp.Or(err, errors.New("an empty list has no average")))
			}
			return wrap(total).Float() / float64(c.in.Len()), nil
		},
		".index": func(c call) (any, error) {
			if i := slices.IndexFunc(items(c.in), func(item *object) bool { return equal(item, c.First()) }); i >= 0 && c.in.isList() {
				return i, nil
			}
			return nil, fmt.Errorf("%.40q is not in the list", c.First())
		},
		"join": func(c call) (any, error) {
			all, err := c.attributes(c.arg(1, "attribute"))
			if err != nil {
				return nil, err
			}
			var texts []string
			for _, item := range all {
				texts = append(texts, item.String())
			}
			between := orValue(c.arg(0, "d"), "").String()
			if err := c.afford(len(texts), len(between)); err != nil {
				return nil, err
			}
			return strings.Join(texts, between), nil
		},
	}
}

// attribute follows a path such as "a.0.b" from item. A nil path is item itself.
func (c call) attribute(item, path *object) (_ *object, err error) {
	if path == nil {
		return item, nil
	}
	for step := range strings.SplitSeq(path.String(), ".") {
		key := wrap(step)
		if i, notNumber := strconv.Atoi(step); notNumber == nil {
			key = wrap(i)
		}
		if item, err = c.operations["attr"].do(c.with(item, key)); err != nil {
			return nil, err
		}
	}
	return item, nil
}

// attributes returns that attribute of each item, which all must have.
func (c call) attributes(path *object) (_ []*object, err error) {
	all := items(c.in)
	for i := 0; i < len(all) && err == nil; i++ {
		all[i], err = c.attribute(all[i], path)
	}
	if err != nil {
		return nil, err
	}
	return all, c.need(all...)
}

func (c call) sorted(path *object) ([]*object, error) {
	keys, err := c.attributes(path)
	if err != nil {
		return nil, err
	}
	all, keyOf := items(c.in), map[*object]*object{}
	for i, item := range all {
		keyOf[item] = keys[i]
	}
	slices.SortStableFunc(all, func(x, y *object) int {
		a, b := keyOf[x], keyOf[y]
		if a.isNumber() && b.isNumber() {
			return cmp.Compare(a.Float(), b.Float())
		}
		return strings.Compare(strings.ToLower(a.String()), strings.ToLower(b.String()))
	})
	return all, nil
}

func sum(c call) (total any, _ error) {
	all, err := c.attributes(c.arg(0, "attribute"))
	total = orValue(c.arg(1, "start"), 0)
	for i := 0; i < len(all) && err == nil; i++ {
		total, err = c.operate(wrap(total), "+", all[i])
	}
	return total, err
}

func reverse(c call) (any, error) {
	all := items(c.in)
	if slices.Reverse(all); c.in.isString() {
		return c.operations["join"](c.with(wrap(all)))
	}
	return all, nil
}

// named applies the filter or test that the first of args names to item, with the rest.
func (c call) named(prefix string, item *object, args []*object) (*object, error) {
	if len(args) == 0 {
		return item, nil
	}
	op := c.operations[prefix+args[0].String()]
	if op == nil {
		return nil, fmt.Errorf("there is no filter or test %.40q", args[0].String())
	}
	return op.do(c.with(item, args[1:]...))
}

func mapItems(c call) (_ any, err error) {
	all := items(c.in)
	for i := 0; i < len(all) && err == nil; i++ {
		if key := c.KwArgs["attribute"]; key != nil {
			if all[i], err = c.attribute(all[i], key); err == nil && isUndefined(all[i]) {
				all[i] = cmp.Or(c.KwArgs["default"], all[i])
			}
		} else {
			all[i], err = c.named("", all[i], c.Args)
		}
	}
	return all, err
}

// choose keeps the items whose test comes out as want.
func choose(want, byAttribute bool) operation {
	return func(c call) (_ any, err error) {
		kept := []*object{}
		for _, item := range items(c.in) {
			tested, args := item, c.Args
			if byAttribute {
				if tested, err = c.attribute(item, c.First()); err != nil {
					return nil, err
				}
				args = args[1:]
			}
			if tested, err = c.named("is ", tested, args); err != nil {
				return nil, err
			} else if tested.isTrue() == want {
				kept = append(kept, item)
			}
		}
		return kept, nil
	}
}
