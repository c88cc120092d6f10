package cond

import (
	"cmp"
	"strconv"

	"tendril/internal/suggest"
	"tendril/nodeproto"
)

type evaluator func(*Env) Value

// term is a compiled node. Its evaluator yields a value of its kind, or an
// unknown one. It must not capture the compiler, which holds the whole catalog.
type term struct {
	*node
	kind kind
	eval evaluator
}

func constant(v Value) evaluator { return func(*Env) Value { return v } }

func (c *Compiler) compile(n *node) (t term, err error) {
	// Length alone is no bound: the middle of a < b < c is compiled twice.
	if c.terms++; c.terms > MaxTerms {
		return term{}, errorAt(n.column, "the rule has more than %d terms; split it in two", MaxTerms)
	}
	switch n.form {
	case literal:
		t = term{kind: n.value.kind, eval: constant(n.value)}
	case name:
		t, err = c.name(n)
	case call:
		t, err = c.call(n)
	case prefix:
		t, err = c.prefix(n)
	case infix:
		t, err = c.infix(n)
	case choice:
		t, err = c.choice(n)
	case list:
		err = errorAt(n.column, `a list can only follow "in"`)
	}
	t.node = n
	return t, err
}

func (c *Compiler) compileAs(n *node, want kind) (evaluator, error) {
	t, err := c.compile(n)
	if err != nil {
		return nil, err
	}
	return t.as(want)
}

// as checks that t is of the wanted kind, or converts it if its own is not known.
func (t term) as(want kind) (evaluator, error) {
	switch eval := t.eval; {
	case t.kind == want:
		return eval, nil
	case t.kind == unknown:
		return func(env *Env) Value { return eval(env).as(want) }, nil
	case want == duration && t.form == literal:
		length, err := nodeproto.ParseDuration(t.text)
		if err != nil {
			return nil, errorAt(t.column, "%v", err)
		}
		return constant(Value{kind: duration, num: length.Seconds()}), nil
	}
	hint := ""
	switch {
	case want == boolean && t.form != literal:
		hint = `; compare it with something, as in temp.value > 30 or mode.value == "eco"`
	case want == boolean:
		hint = "; write true or false"
	case want == text && t.form == literal:
		hint = "; put it in quotes"
	case want == number && t.form == literal && t.value.as(number).Known() && t.kind == text:
		hint = "; leave out the quotes"
	}
	return nil, errorAt(t.column, "%s is %v, but %v is needed here%s", t.describe(), t.kind, want, hint)
}

func (n *node) describe() string {
	switch {
	case n.value.kind == text:
		return strconv.Quote(n.text)
	case n.form == literal || n.form == name:
		return n.text
	case n.form == call:
		return n.text + "(...)"
	default:
		return "the result of " + strconv.Quote(n.text)
	}
}

// pair compiles two nodes to one kind: the first that is known, or else fallback.
func (c *Compiler) pair(left, right *node, fallback kind) (a, b evaluator, k kind, err error) {
	l, err := c.compile(left)
	if err != nil {
		return nil, nil, 0, err
	}
	r, err := c.compile(right)
	if err != nil {
		if l.kind == text && right.form == name && !hasField.MatchString(right.text) {
			err = errorAt(right.column, "unknown name %.80q; if it is text, put it in quotes", right.text)
		}
		return nil, nil, 0, err
	}
	// A literal is more likely to be the mistake, and may be a quoted duration.
	if k = cmp.Or(l.kind, r.kind, fallback); left.form == literal {
		k = cmp.Or(r.kind, l.kind)
	}
	if a, err = l.as(k); err == nil {
		b, err = r.as(k)
	}
	return a, b, k, err
}

// both compiles the two sides of an operator that takes one kind only.
func (c *Compiler) both(n *node, want kind) (a, b evaluator, err error) {
	if a, err = c.compileAs(n.args[0], want); err == nil {
		b, err = c.compileAs(n.args[1], want)
	}
	return a, b, err
}

// show records a value that explains the rule's actions.
func (c *Compiler) show(text string, eval evaluator) {
	if c.Inputs.shown == nil {
		c.Inputs.shown = map[string]evaluator{}
	}
	c.Inputs.shown[text] = eval
}

func (c *Compiler) call(n *node) (term, error) {
	var (
		compile func(*node) (term, error)
		example = n.text + "(temp.value)"
		arity   = 1
	)
	switch n.text {
	case "mean", "min", "max", "rate":
		compile, arity, example = c.window, 2, n.text+"(temp.value, 5m)"
	case "between":
		compile, arity, example = c.between, 2, `between("22:00", sunrise)`
	case "age":
		compile = c.age
	case "available":
		compile = c.available
	case "abs":
		compile = c.abs
	default:
		meant := cmp.Or(map[string]string{"avg": "mean", "average": "mean"}[n.text], n.text)
		functions := []string{"abs", "age", "available", "between", "max", "mean", "min", "rate"}
		return term{}, errorAt(n.column, "unknown function %.40q%s", n.text, suggest.Hint(meant, functions))
	}
	if len(n.args) != arity {
		return term{}, errorAt(n.column, "%s is written as in %s", n.text, example)
	}
	return compile(n)
}
