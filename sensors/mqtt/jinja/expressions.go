package jinja

import (
	"cmp"
	"fmt"

	"github.com/nikolalohinski/gonja/v2/nodes"
	"github.com/nikolalohinski/gonja/v2/tokens"
)

type expression func(*run) (*object, error)

// compiler turns gonja's syntax tree into closures, and keeps the first mistake.
type compiler struct {
	err    error
	depths map[int]int
}

func (c *compiler) refuse(format string, args ...any) {
	c.err = cmp.Or(c.err, fmt.Errorf(format, args...))
}

func constant(value any) expression {
	wrapped := wrap(value)
	return func(*run) (*object, error) { return wrapped, nil }
}

// apply gives op the value of in, and of its arguments.
func (c *compiler) apply(op operation, in nodes.Node, args []nodes.Expression, named map[string]nodes.Expression) expression {
	input, positional, keywords := c.expression(in), make([]expression, len(args)), map[string]expression{}
	for i, arg := range args {
		positional[i] = c.expression(arg)
	}
	for name, arg := range named {
		keywords[name] = c.expression(arg)
	}
	return func(r *run) (_ *object, err error) {
		use := call{run: r, Args: make([]*object, len(positional))}
		use.in, err = input(r)
		for i := 0; i < len(positional) && err == nil; i++ {
			use.Args[i], err = positional[i](r)
		}
		if len(keywords) > 0 {
			use.KwArgs = map[string]*object{}
		}
		for name, arg := range keywords {
			if err == nil {
				use.KwArgs[name], err = arg(r)
			}
		}
		if err != nil {
			return nil, err
		}
		return op.do(use)
	}
}

func (c *compiler) expression(node nodes.Node) expression {
	list := func(c call) (any, error) { return c.Args, nil }
	switch n := node.(type) {
	case nil, *nodes.None:
		return constant(nil)
	case *nodes.String:
		return constant(n.Val)
	case *nodes.Integer:
		return constant(n.Val)
	case *nodes.Float:
		return constant(n.Val)
	case *nodes.Bool:
		return constant(n.Val)
	case *nodes.List:
		return c.apply(list, nil, n.Val, nil)
	case *nodes.Tuple:
		return c.apply(list, nil, n.Val, nil)
	case *nodes.Dict:
		var halves []nodes.Expression
		for _, pair := range n.Pairs {
			halves = append(halves, pair.Key, pair.Value)
		}
		return c.apply(pairUp, nil, halves, nil)
	case *nodes.Name:
		return func(r *run) (*object, error) { return wrap(r.lookUp(n.Name.Val)), nil }
	case *nodes.GetAttribute:
		key := wrap(n.Attribute)
		if n.Attribute == "" {
			key = wrap(n.Index)
		}
		return c.apply(func(c call) (any, error) { return c.item(c.in, key) }, n.Node, nil, nil)
	case *nodes.GetItem:
		return c.apply(func(c call) (any, error) { return c.item(c.in, c.First()) }, n.Node, []nodes.Expression{n.Arg}, nil)
	case *nodes.GetSlice:
		if n.Step != nil {
			c.refuse("it has a slice with a step")
		}
		return c.apply(operation(slice).weighed, n.Node, []nodes.Expression{n.Start, n.End}, nil)
	case *nodes.Negation:
		return c.apply(func(c call) (any, error) { return !c.in.isTrue(), nil }, n.Term, nil, nil)
	case *nodes.UnaryExpression:
		sign := map[bool]string{true: "-", false: "+"}[n.Negative]
		return c.apply(operator(sign), &nodes.Integer{}, []nodes.Expression{n.Term}, nil)
	case *nodes.BinaryExpression:
		return c.binary(n)
	case *nodes.TestExpression:
		return c.apply(c.find("test", "is "+n.Test.Name, n.Test.Name), n.Expression, n.Test.Args, n.Test.Kwargs)
	case *nodes.FilteredExpression:
		in, last := n.Expression, n.Filters[len(n.Filters)-1]
		if len(n.Filters) > 1 {
			in = &nodes.FilteredExpression{Expression: in, Filters: n.Filters[:len(n.Filters)-1]}
		}
		return c.apply(c.find("filter", last.Name, last.Name), in, last.Args, last.Kwargs)
	case *nodes.Call:
		return c.call(n)
	}
	c.refuse("it has the expression %s", node)
	return nil
}

func (c *compiler) find(what, key, name string) operation {
	op := operations()[key]
	if op == nil {
		c.refuse("there is no %s %q", what, name)
	}
	return op
}

func (c *compiler) binary(n *nodes.BinaryExpression) expression {
	token := n.Operator.Token
	if isComparison(token) {
		return c.comparison(n)
	} else if token.Type != tokens.And && token.Type != tokens.Or {
		return c.apply(operator(token.Val), n.Left, []nodes.Expression{n.Right}, nil)
	}
	right := c.expression(n.Right)
	return c.apply(func(c call) (any, error) {
		if c.in.isTrue() == (token.Type == tokens.Or) {
			return c.in, nil
		}
		return right(c.run)
	}, n.Left, nil, nil)
}

// call compiles a method or a function. Most of Home Assistant's functions are its
// filters, of their first argument.
func (c *compiler) call(n *nodes.Call) expression {
	var name string
	switch callee := n.Func.(type) {
	case *nodes.Name:
		name = callee.Name.Val
	case *nodes.GetAttribute:
		if owner, ok := callee.Node.(*nodes.Name); !ok || owner.Name.Val != "dict" {
			return c.apply(c.find("method", "."+callee.Attribute, callee.Attribute), callee.Node, n.Args, n.Kwargs)
		}
		name = "dict." + callee.Attribute
	}
	if filter := operations()[name]; filter != nil && len(n.Args) > 0 && operations()[name+"()"] == nil {
		return c.apply(filter, n.Args[0], n.Args[1:], n.Kwargs)
	}
	return c.apply(c.find("function", name+"()", name), nil, n.Args, n.Kwargs)
}
