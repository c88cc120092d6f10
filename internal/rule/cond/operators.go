package cond

import (
	"cmp"
	"math"
	"strings"
	"time"
)

func (c *Compiler) prefix(n *node) (term, error) {
	if n.text == "-" || n.text == "+" {
		zero := &node{form: literal, column: n.column, text: "0", value: numeric(0)}
		return c.sum(&node{text: n.text, column: n.column, args: []*node{zero, n.args[0]}})
	}
	eval, err := c.compileAs(n.args[0], boolean)
	return term{kind: boolean, eval: func(env *Env) Value {
		v := eval(env)
		if !v.Known() {
			return v
		}
		return truthValue(v.truth() == False)
	}}, err
}

func (c *Compiler) infix(n *node) (term, error) {
	switch n.text {
	case "&&", "and":
		a, b, err := c.both(n, boolean)
		return logic(a, b, False), err
	case "||", "or":
		a, b, err := c.both(n, boolean)
		return logic(a, b, True), err
	case "==", "!=", "<", "<=", ">", ">=":
		return c.compare(n)
	case "in":
		return c.member(n)
	case "??":
		return c.coalesce(n)
	case "+", "-":
		return c.sum(n)
	case "*":
		return c.strict(n, number, number, func(a, b Value) Value { return numeric(a.num * b.num) })
	case "/":
		return c.strict(n, number, number, func(a, b Value) Value { return numeric(a.num / b.num) })
	case "%":
		return c.strict(n, number, number, func(a, b Value) Value { return numeric(math.Mod(a.num, b.num)) })
	case "contains":
		return c.textTest(n, strings.Contains)
	case "startsWith":
		return c.textTest(n, strings.HasPrefix)
	case "endsWith":
		return c.textTest(n, strings.HasSuffix)
	}
	return term{}, errorAt(n.column, "%q cannot be used here", n.text)
}

// logic is && or ||. Either side being decisive settles it, even if the other
// is unknown.
func logic(a, b evaluator, decisive Truth) term {
	return term{kind: boolean, eval: func(env *Env) Value {
		x := a(env)
		if x.truth() == decisive {
			return x
		}
		if y := b(env); y.truth() == decisive || x.Known() {
			return y
		}
		return Value{}
	}}
}

// known applies op to two operands, unless either is unknown.
func known(a, b evaluator, op func(a, b Value) Value) evaluator {
	return func(env *Env) Value {
		if x, y := a(env), b(env); x.Known() && y.Known() {
			return op(x, y)
		}
		return Value{}
	}
}

func (c *Compiler) strict(n *node, operands, result kind, op func(a, b Value) Value) (term, error) {
	a, b, err := c.both(n, operands)
	return term{kind: result, eval: known(a, b, op)}, err
}

func (c *Compiler) textTest(n *node, test func(s, part string) bool) (term, error) {
	return c.strict(n, text, boolean, func(a, b Value) Value { return truthValue(test(a.text, b.text)) })
}

func (c *Compiler) sum(n *node) (term, error) {
	a, b, k, err := c.pair(n.args[0], n.args[1], number)
	if err == nil && k != number && k != duration {
		err = errorAt(n.column, "%q needs numbers or lengths of time, not %v", n.text, k)
	}
	sign := int16(1)
	if n.text == "-" {
		sign = -1
	}
	return term{kind: k, eval: known(a, b, func(x, y Value) Value {
		sum := numeric(x.num + float64(sign)*y.num).as(k)
		sum.drift, sum.unsure = x.drift+sign*y.drift, x.unsure || y.unsure
		return sum
	})}, err
}

// orders says whether each comparison holds for less, equal and greater.
var orders = map[string][3]bool{
	"<": {true, false, false}, "<=": {true, true, false}, "==": {false, true, false},
	">": {false, false, true}, ">=": {false, true, true}, "!=": {true, false, true},
}

func (c *Compiler) compare(n *node) (term, error) {
	holds, fallback := orders[n.text], unknown
	ordered := holds[0] != holds[2]
	if ordered {
		fallback = number
	}
	a, b, k, err := c.pair(n.args[0], n.args[1], fallback)
	if err == nil && ordered && k != number && k != duration {
		err = errorAt(n.column, "%q needs numbers or lengths of time, not %v; use == or !=", n.text, k)
	}
	err = cmp.Or(err, checkWeekday(n.args[0], n.args[1]), checkWeekday(n.args[1], n.args[0]))
	return term{kind: boolean, eval: func(env *Env) Value {
		x := a(env)
		y := b(env).as(x.kind)
		if !x.Known() || !y.Known() || !settled(env, x, y) {
			return Value{}
		}
		return truthValue(holds[1+cmp.Or(cmp.Compare(x.num, y.num), strings.Compare(x.text, y.text))])
	}}, err
}

// settled asks for an evaluation when two drifting values will meet, and
// reports whether their order is certain until then.
func settled(env *Env, x, y Value) bool {
	if x.drift == y.drift {
		return !x.unsure && !y.unsure
	}
	seconds := (y.num - x.num) / float64(x.drift-y.drift)
	if seconds < 0 {
		return true
	}
	wait := time.Duration(min(seconds, MaxSpan.Seconds()) * float64(time.Second))
	env.WakeAt(env.Mono + max(wait, time.Millisecond))
	return !x.unsure && !y.unsure
}

// member compiles "x in [a, b]" and "x in a..b" to the comparisons that they stand for.
func (c *Compiler) member(n *node) (term, error) {
	join := func(op string, a, b *node) *node {
		return &node{form: infix, column: n.column, text: op, args: []*node{a, b}}
	}
	x, set := n.args[0], n.args[1]
	switch {
	case set.form == infix && set.text == "..":
		return c.compile(join("&&", join(">=", x, set.args[0]), join("<=", x, set.args[1])))
	case set.form == list && len(set.args) > 0:
		either := join("==", x, set.args[0])
		for _, item := range set.args[1:] {
			either = join("||", either, join("==", x, item))
		}
		return c.compile(either)
	}
	return term{}, errorAt(set.column, `"in" needs a list or a range, as in ["sat", "sun"] or 9..17`)
}

func (c *Compiler) coalesce(n *node) (term, error) {
	a, b, k, err := c.pair(n.args[0], n.args[1], unknown)
	return term{kind: k, eval: func(env *Env) Value {
		if v := a(env); v.Known() {
			return v
		}
		return b(env)
	}}, err
}

func (c *Compiler) choice(n *node) (term, error) {
	test, err := c.compileAs(n.args[0], boolean)
	if err != nil {
		return term{}, err
	}
	yes, no, k, err := c.pair(n.args[1], n.args[2], unknown)
	branches := [...]evaluator{Unknown: constant(Value{}), True: yes, False: no}
	return term{kind: k, eval: func(env *Env) Value { return branches[test(env).truth()](env) }}, err
}

func (c *Compiler) abs(n *node) (term, error) {
	eval, err := c.compileAs(n.args[0], number)
	return term{kind: number, eval: func(env *Env) Value {
		v := eval(env)
		v.num = math.Abs(v.num)
		return v
	}}, err
}
