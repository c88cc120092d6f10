package jinja

import (
	"errors"

	"github.com/nikolalohinski/gonja/v2/exec"
)

func collectionFunctions() map[string]operation {
	entries := func(pick func(key, value *exec.Value) any) operation {
		return func(c call) (any, error) {
			if !c.in.IsDict() {
				return nil, errors.New("only a dictionary has keys, values and items")
			}
			all := []any{}
			c.in.Iterate(func(_, _ int, key, value *exec.Value) bool {
				all = append(all, pick(key, value))
				return true
			}, func() {})
			return all, nil
		}
	}
	extreme := func(name string) operation {
		return func(c call) (any, error) {
			list := exec.AsValue(exec.ValuesList(c.Args))
			if len(c.Args) == 1 {
				list = c.Args[0]
			}
			return c.eval.ExecuteFilterByName(name, list, exec.NewVarArgs()), c.need(c.Args...)
		}
	}
	dict := func(c call) (any, error) { return dictOf(c) }
	return map[string]operation{
		".keys":   entries(func(key, _ *exec.Value) any { return key.Interface() }),
		".values": entries(func(_, value *exec.Value) any { return value.Interface() }),
		".items":  entries(func(key, value *exec.Value) any { return []any{key.Interface(), value.Interface()} }),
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
			if !pair.IsList() || pair.Len() != 2 {
				return nil, errors.New("a dictionary is made from pairs")
			}
			dict[pair.Index(0).String()] = pair.Index(1).Interface()
		}
	}
	for name, value := range c.KwArgs {
		dict[name] = value.Interface()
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
			row = append(row, column.Index(i).Interface())
		}
		rows = append(rows, row)
	}
	return rows, nil
}
