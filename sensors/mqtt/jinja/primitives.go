package jinja

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/nikolalohinski/gonja/v2/exec"
)

// primitives are what a template's own syntax is rewritten to. No template can spell their names.
func primitives() map[string]operation {
	return map[string]operation{
		" name":    lookUp,
		" item":    func(c call) (any, error) { return c.item(c.in, c.Args[0]) },
		" operate": operate,
		" not":     func(c call) (any, error) { return !c.in.IsTrue(), nil },
		" weigh":   func(c call) (any, error) { return c.in, c.weigh(c.in, 0) },
		" whole":   operation(func(c call) (any, error) { return c.in, nil }).weighed,
		" print":   operation(func(c call) (any, error) { return show(c.in), nil }).weighed,
		" loop":    func(c call) (any, error) { return c.in, c.afford(c.in.Len(), c.perItem) },
	}
}

func lookUp(c call) (any, error) {
	name := c.in.String()
	if value, ok := c.eval.Environment.Context.Get(name); ok && name != "self" {
		return value, nil
	}
	value, ok := c.vars[name]
	if reason, failed := value.(error); failed {
		return c.lack(reason), nil
	} else if !ok && name != "none" {
		return c.lack(fmt.Errorf("%q is not defined", name)), nil
	}
	return value, nil
}

func (r *run) item(of, key *exec.Value) (any, error) {
	if err := r.need(of); err != nil {
		return nil, err
	}
	var value any
	var found bool
	switch container := of.Interface().(type) {
	case map[string]any:
		value, found = container[key.String()]
	case namespace:
		value, found = container[key.String()]
	case exec.AttributeGetter: // a loop
		value, found = container.GetAttribute(key.String())
	case *exec.Dict:
		for _, pair := range container.Pairs {
			if equal(pair.Key, key) {
				value, found = pair.Value, true
			}
		}
	default:
		if i, n := key.Integer(), of.Len(); key.IsInteger() && of.CanSlice() && -n <= i && i < n {
			value, found = of.Index((i+n)%n), true
		}
	}
	if !found && !isUndefined(key) {
		return r.lack(fmt.Errorf("the payload lacks %.80q", show(key))), nil
	} else if !found {
		return undefined{}, nil
	} else if v, wrapped := value.(*exec.Value); wrapped && v.IsError() {
		return nil, r.failure
	}
	return value, nil
}

// show is Python's str.
func show(v *exec.Value) string {
	if v.IsNil() {
		return "None"
	}
	return v.String()
}

func items(v *exec.Value) (all []*exec.Value) {
	v.Iterate(func(_, _ int, item, _ *exec.Value) bool {
		all = append(all, exec.ToValue(item.Interface()))
		return true
	}, func() {})
	return all
}

// numeric returns a number, or a bool as one.
func numeric(v *exec.Value) (n float64, ok bool) {
	if v.IsNumber() {
		return v.Float(), true
	} else if v.IsTrue() {
		n = 1
	}
	return n, v.IsBool()
}

func equal(a, b *exec.Value) bool {
	x, aNumber := numeric(a)
	y, bNumber := numeric(b)
	switch {
	case aNumber || bNumber:
		return aNumber && bNumber && x == y
	case a.IsList() && b.IsList():
		return isUndefined(a) == isUndefined(b) && slices.EqualFunc(items(a), items(b), equal)
	}
	return a.IsNil() == b.IsNil() && a.IsString() == b.IsString() && a.IsDict() == b.IsDict() && a.String() == b.String()
}

func contains(whole, part *exec.Value) bool {
	if whole.IsString() {
		return strings.Contains(whole.String(), part.String())
	}
	return slices.ContainsFunc(items(whole), func(item *exec.Value) bool { return equal(item, part) })
}

func operate(c call) (any, error) {
	a, b, operator := c.in, c.Args[0], c.Args[1].String()
	if err := errors.Join(c.weigh(a, 0), c.weigh(b, 0)); err != nil {
		return nil, errTooMuch
	} else if operator == "==" || operator == "!=" {
		return equal(a, b) == (operator == "=="), nil
	} else if err := c.need(a, b); err != nil {
		return nil, err
	}
	x, aNumber := numeric(a)
	y, bNumber := numeric(b)
	switch {
	case operator == "~" || operator == "+" && a.IsString() && b.IsString():
		return show(a) + show(b), nil
	case aNumber && bNumber:
		return calculate(x, operator, y, !a.IsFloat() && !b.IsFloat())
	case operator == "+" && a.IsList() && b.IsList():
		return exec.ValuesList(slices.Concat(items(a), items(b))), nil
	case operator == "*" && a.IsString() && b.IsInteger():
		if err := c.afford(b.Integer(), len(a.String())); err != nil {
			return nil, err
		}
		return strings.Repeat(a.String(), max(b.Integer(), 0)), nil
	case operator == "%" && a.IsString() && b.IsList():
		return c.eval.ExecuteFilterByName("format", a, &exec.VarArgs{Args: items(b)}), nil
	case operator == "%" && a.IsString():
		return c.eval.ExecuteFilterByName("format", a, &exec.VarArgs{Args: c.Args[:1]}), nil
	case strings.ContainsAny(operator, "<>") && a.IsString() && b.IsString():
		return calculate(float64(strings.Compare(a.String(), b.String())), operator, 0, true)
	}
	return nil, fmt.Errorf("cannot work out %.40q %s %.40q", show(a), operator, show(b))
}

func calculate(x float64, operator string, y float64, whole bool) (any, error) {
	if y == 0 && strings.ContainsAny(operator, "/%") {
		return nil, errors.New("division by zero")
	}
	var result float64
	switch operator {
	case "<", "<=", ">", ">=":
		return operator[0] == '<' && x < y || operator[0] == '>' && x > y || len(operator) == 2 && x == y, nil
	case "/":
		return x / y, nil
	case "+":
		result = x + y
	case "-":
		result = x - y
	case "*":
		result = x * y
	case "//":
		result = math.Floor(x / y)
	case "%":
		result = x - y*math.Floor(x/y)
	case "**":
		result = math.Pow(x, y)
	}
	if whole {
		return integer(result), nil
	}
	return result, nil
}

// integer returns n as an int if one can hold it exactly.
func integer(n float64) any {
	if math.Abs(n) < math.MaxInt && n == math.Trunc(n) {
		return int(n)
	}
	return n
}
