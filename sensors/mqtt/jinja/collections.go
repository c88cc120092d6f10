package jinja

import "errors"

func collectionFunctions() map[string]operation {
	entries := func(pick func(key, value *object) any) operation {
		return func(c call) (any, error) {
			if !c.in.isDict() {
				return nil, errors.New("only a dictionary has keys, values and items")
			}
			all := []any{}
			for _, e := range c.in.entries() {
				all = append(all, pick(e.key, e.value))
			}
			return all, nil
		}
	}
	extreme := func(name string) operation {
		return func(c call) (any, error) {
			if err := c.need(c.Args...); err != nil {
				return nil, err
			}
			list := wrap(c.Args)
			if len(c.Args) == 1 {
				list = c.Args[0]
			}
			return c.operations[name](c.with(list))
		}
	}
	dict := func(c call) (any, error) { return dictOf(c) }
	return map[string]operation{
		".keys":   entries(func(key, _ *object) any { return key.held }),
		".values": entries(func(_, value *object) any { return value.held }),
		".items":  entries(func(key, value *object) any { return []any{key.held, value.held} }),
		"min()":   extreme("min"), "max()": extreme("max"),
		"range()": span, "zip()": zip,
		"dict()": dict,
		// Zigbee2MQTT calls this, which Jinja takes for dict itself.
		"dict.from_keys()": dict,
		"namespace()": func(c call) (any, error) {
			fields, err := dictOf(c)
			return namespace(fields), err
		},
	}
}

func dictOf(c call) (map[string]any, error) {
	dict := map[string]any{}
	for _, pairs := range c.Args {
		for _, pair := range items(pairs) {
			if !pair.isList() || pair.Len() != 2 {
				return nil, errors.New("a dictionary is made from pairs")
			}
			dict[pair.Index(0).String()] = pair.Index(1).held
		}
	}
	for name, value := range c.KwArgs {
		dict[name] = value.held
	}
	return dict, nil
}

func span(c call) (any, error) {
	start, stop, step := 0, c.First().Integer(), orValue(c.arg(2, ""), 1).Integer()
	if len(c.Args) > 1 {
		start, stop = stop, c.Args[1].Integer()
	}
	numbers := []any{}
	for n := start; step > 0 && n < stop || step < 0 && n > stop; n += step {
		if err := c.afford(1, stepCost); err != nil {
			return nil, err
		}
		numbers = append(numbers, n)
	}
	return numbers, c.need(c.Args...)
}

func zip(c call) (any, error) {
	rows := []any{}
	for i := 0; len(c.Args) > 0; i++ {
		var row []any
		for _, column := range c.Args {
			if i >= column.Len() {
				return rows, nil
			}
			row = append(row, column.Index(i).held)
		}
		rows = append(rows, row)
	}
	return rows, nil
}
