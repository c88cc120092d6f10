package jinja

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

func (r *run) lookUp(name string) any {
	value, ok := r.locals[name]
	if !ok {
		value, ok = r.vars[name]
	}
	if reason, failed := value.(error); failed {
		return r.lack(reason)
	} else if n, known := map[string]float64{"pi": math.Pi, "e": math.E}[name]; !ok && known {
		return n
	} else if !ok && name != "none" {
		return r.lack(fmt.Errorf("%q is not defined", name))
	}
	return value
}

// pairUp makes a dictionary, whose keys need not be text.
func pairUp(c call) (any, error) {
	dict := dictionary{}
	for pair := range slices.Chunk(c.Args, 2) {
		dict = append(dict, entry{pair[0], pair[1]})
	}
	return dict, nil
}

func slice(c call) (any, error) {
	bounds := []int{0, c.in.Len()}
	for i, arg := range c.Args {
		if !arg.isNil() {
			if bounds[i] = arg.Integer(); bounds[i] < 0 {
				bounds[i] += c.in.Len()
			}
		}
	}
	return c.in.Slice(bounds[0], bounds[1]), c.need(c.Args...)
}

func (r *run) item(of, key *object) (any, error) {
	if err := r.need(of); err != nil {
		return nil, err
	}
	charged := []*object{key}
	if of.isString() || is[dictionary](of) { // these are searched
		charged = append(charged, of)
	}
	if err := r.weigh(wrap(charged), 0); err != nil {
		return nil, err
	}
	var value any
	var found bool
	switch container := of.held.(type) {
	case map[string]any:
		value, found = container[key.String()]
	case namespace:
		value, found = container[key.String()]
	case dictionary:
		for _, pair := range container {
			if equal(pair.key, key) {
				value, found = pair.value, true
			}
		}
	default:
		if i, n := key.Integer(), of.Len(); key.isInteger() && !of.isDict() && -n <= i && i < n {
			value, found = of.Index((i+n)%n), true
		}
	}
	if !found && !isUndefined(key) {
		return r.lack(fmt.Errorf("the payload lacks %.80q", key.String())), nil
	} else if !found {
		return undefined{}, nil
	}
	return value, nil
}

// numeric returns a number, or a bool as one.
func numeric(v *object) (n float64, ok bool) {
	if v.isNumber() {
		return v.Float(), true
	} else if v.isTrue() {
		n = 1
	}
	return n, v.isBool()
}

func equal(a, b *object) bool {
	x, aNumber := numeric(a)
	y, bNumber := numeric(b)
	switch {
	case aNumber || bNumber:
		return aNumber && bNumber && x == y
	case a.isList() && b.isList():
		return slices.EqualFunc(items(a), items(b), equal)
	}
	return a.isString() == b.isString() && a.String() == b.String()
}

func contains(whole, part *object) bool {
	if whole.isString() {
		return strings.Contains(whole.String(), part.String())
	}
	return slices.ContainsFunc(items(whole), func(item *object) bool { return equal(item, part) })
}

func operator(sign string) operation {
	return func(c call) (any, error) { return c.operate(c.in, sign, c.First()) }
}

func (c call) operate(a *object, operator string, b *object) (any, error) {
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
	case operator == "~" || operator == "+" && a.isString() && b.isString():
		return a.String() + b.String(), nil
	case aNumber && bNumber:
		return calculate(x, operator, y, !a.isFloat() && !b.isFloat())
	case is[time.Duration](b) && (operator == "+" || operator == "-"):
		at, err := parseTime(a.String())
		shift := b.held.(time.Duration)
		if operator == "-" {
			shift = -shift
		}
		return at.Add(shift).Format(isoTime), err
	case operator == "+" && a.isList() && b.isList():
		return slices.Concat(items(a), items(b)), nil
	case operator == "*" && a.isString() && b.isInteger():
		if err := c.afford(b.Integer(), len(a.String())); err != nil {
			return nil, err
		}
		return strings.Repeat(a.String(), max(b.Integer(), 0)), nil
	case operator == "%" && a.isString() && b.isList():
		return c.operations["format"](c.with(a, items(b)...))
	case operator == "%" && a.isString():
		return c.operations["format"](c.with(a, b))
	case strings.ContainsAny(operator, "<>") && a.isString() && b.isString():
		return calculate(float64(strings.Compare(a.String(), b.String())), operator, 0, true)
	}
	return nil, fmt.Errorf("cannot work out %.40q %s %.40q", a.String(), operator, b.String())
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
