package jinja

import (
	"cmp"
	"errors"
	"fmt"

	tags "github.com/nikolalohinski/gonja/v2/builtins/control_structures"
	"github.com/nikolalohinski/gonja/v2/nodes"
	"github.com/nikolalohinski/gonja/v2/tokens"
)

// rewriter turns the parts of a template that gonja would get wrong into uses of
// the filters in [primitives].
type rewriter struct{ err error }

func (r *rewriter) refuse(format string, args ...any) {
	r.err = cmp.Or(r.err, fmt.Errorf(format, args...))
}

func through(name string, in nodes.Expression, args ...nodes.Expression) *nodes.FilteredExpression {
	return &nodes.FilteredExpression{Expression: in, Filters: []*nodes.FilterCall{{Token: in.Position(), Name: name, Args: args}}}
}

func text(at nodes.Node, value string) nodes.Expression {
	return &nodes.String{Location: at.Position(), Val: value}
}

func (r *rewriter) statements(list []nodes.Node) {
	for _, node := range list {
		switch n := node.(type) {
		case *nodes.Output:
			if n.Expression = through(" print", r.expression(n.Expression)); n.Condition != nil {
				r.err = errors.New("it has a malformed conditional")
			}
		case *nodes.ControlStructureBlock:
			r.tag(n.ControlStructure)
		}
	}
}

func (r *rewriter) tag(tag nodes.ControlStructure) {
	switch n := tag.(type) {
	case *set:
		n.value = through(" weigh", r.expression(n.value))
	case *tags.IfControlStructure:
		r.all(n.Conditions, nil)
		for _, body := range n.Wrappers {
			r.statements(body.Nodes)
		}
	case *tags.ForControlStructure:
		if n.Recursive {
			r.refuse("it has a recursive loop")
		}
		n.ObjectEvaluator, n.IfCondition = through(" loop", r.expression(n.ObjectEvaluator)), r.expression(n.IfCondition)
		if r.statements(n.BodyWrapper.Nodes); n.EmptyWrapper != nil {
			r.statements(n.EmptyWrapper.Nodes)
		}
	}
}

func (r *rewriter) all(list []nodes.Expression, named map[string]nodes.Expression) {
	for i := range list {
		list[i] = r.expression(list[i])
	}
	for name := range named {
		named[name] = r.expression(named[name])
	}
}

func (r *rewriter) expression(node nodes.Node) nodes.Expression {
	switch n := node.(type) {
	case *nodes.Name:
		return through(" name", text(n, n.Name.Val))
	case *nodes.GetAttribute:
		if n.Attribute == "" {
			return through(" item", r.expression(n.Node), &nodes.Integer{Location: n.Location, Val: n.Index})
		}
		return through(" item", r.expression(n.Node), text(n, n.Attribute))
	case *nodes.GetItem:
		return through(" item", r.expression(n.Node), r.expression(n.Arg))
	case *nodes.GetSlice:
		n.Node, n.Start, n.End, n.Step = through(" whole", r.expression(n.Node)), r.expression(n.Start), r.expression(n.End), r.expression(n.Step)
	case *nodes.Negation:
		return through(" not", r.expression(n.Term))
	case *nodes.UnaryExpression:
		n.Term = r.expression(n.Term)
	case *nodes.BinaryExpression:
		n.Left, n.Right = r.expression(n.Left), r.expression(n.Right)
		if kind := n.Operator.Token.Type; kind != tokens.And && kind != tokens.Or {
			return through(" operate", n.Left, n.Right, text(n, n.Operator.Token.Val))
		}
	case *nodes.List:
		r.all(n.Val, nil)
	case *nodes.Tuple:
		r.all(n.Val, nil)
	case *nodes.Dict:
		for _, pair := range n.Pairs {
			pair.Key, pair.Value = r.expression(pair.Key), r.expression(pair.Value)
		}
	case *nodes.TestExpression:
		n.Expression = through(" weigh", r.expression(n.Expression))
		if r.all(n.Test.Args, n.Test.Kwargs); !environment().Tests.Exists(n.Test.Name) {
			r.refuse("there is no test %q", n.Test.Name)
		}
	case *nodes.FilteredExpression:
		n.Expression = r.expression(n.Expression)
		for _, filter := range n.Filters {
			if r.all(filter.Args, filter.Kwargs); !environment().Filters.Exists(filter.Name) {
				r.refuse("there is no filter %q", filter.Name)
			}
		}
	case *nodes.Call:
		return r.call(n)
	}
	return node
}

// call makes a function or a method a filter. Most of Home Assistant's functions
// are filters already, of their first argument.
func (r *rewriter) call(n *nodes.Call) nodes.Expression {
	r.all(n.Args, n.Kwargs)
	var name string
	switch callee := n.Func.(type) {
	case *nodes.Name:
		name = callee.Name.Val
	case *nodes.GetAttribute:
		if owner, ok := callee.Node.(*nodes.Name); ok && owner.Name.Val == "dict" {
			name = "dict." + callee.Attribute
		} else {
			name, n.Args = "."+callee.Attribute, append([]nodes.Expression{r.expression(callee.Node)}, n.Args...)
		}
	}
	var used *nodes.FilteredExpression
	switch known := environment().Filters; {
	case known.Exists(name + "()"):
		used = through(name+"()", text(n, ""), n.Args...)
	case known.Exists(name) && len(n.Args) > 0:
		used = through(name, n.Args[0], n.Args[1:]...)
	default:
		r.refuse("there is no function %s()", name)
		return n
	}
	used.Filters[0].Kwargs = n.Kwargs
	return used
}
