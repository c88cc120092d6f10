package jinja

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

func listFilters() map[string]operation {
	length := func(c call) (any, error) { return c.in.Len(), nil }
	end := func(i int) operation {
		return func(c call) (any, error) { return c.item(wrap(sorted(c.in)), wrap(i)) }
	}
	return map[string]operation{
		"length": length, "count": length, "min": end(0), "max": end(-1), "map": mapItems,
		"list":   func(c call) (any, error) { return items(c.in), nil },
		"sort":   func(c call) (any, error) { return sorted(c.in), nil },
		"first":  func(c call) (any, error) { return c.item(c.in, wrap(0)) },
		"last":   func(c call) (any, error) { return c.item(c.in, wrap(-1)) },
		"select": choose(true, false), "selectattr": choose(true, true),
		"reject": choose(false, false), "rejectattr": choose(false, true),
		"sum": func(c call) (total any, err error) {
			total = 0
			for _, item := range items(c.in) {
				if total, err = operator("+")(c.with(wrap(total), item)); err != nil {
					break
				}
			}
			return total, err
		},
		"join": func(c call) (any, error) {
			var texts []string
			for _, item := range items(c.in) {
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

func sorted(list *object) []*object {
	return slices.SortedStableFunc(slices.Values(items(list)), func(a, b *object) int {
		if a.isNumber() && b.isNumber() {
			return cmp.Compare(a.Float(), b.Float())
		}
		return strings.Compare(a.String(), b.String())
	})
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
			all[i], err = c.named("", all[i], []*object{wrap("attr"), key})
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
				if tested, err = c.named("", item, []*object{wrap("attr"), c.First()}); err != nil {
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
