package jinja

import (
	"errors"

	"github.com/nikolalohinski/gonja/v2/exec"
	"github.com/nikolalohinski/gonja/v2/nodes"
	"github.com/nikolalohinski/gonja/v2/parser"
	"github.com/nikolalohinski/gonja/v2/tokens"
)

// namespace is the one value that a template may change.
type namespace map[string]any

// set replaces gonja's tag, which hides its expression and would write into a
// payload that other templates share.
type set struct {
	name, field *tokens.Token
	value       nodes.Expression
}

func parseSet(_, args *parser.Parser) (_ nodes.ControlStructure, err error) {
	s := &set{name: args.Match(tokens.Name)}
	if args.Match(tokens.Dot) != nil {
		s.field = args.Match(tokens.Name)
	}
	if s.name == nil || args.Match(tokens.Assign) == nil {
		return nil, errors.New("set takes one name, = and a value")
	}
	if s.value, err = args.ParseExpression(); err == nil && !args.End() {
		err = errors.New("set takes one value")
	}
	return s, err
}

func (s *set) Position() *tokens.Token { return s.name }
func (s *set) String() string          { return "set " + s.name.Val }

// Execute implements [exec.ControlStructure].
func (s *set) Execute(r *exec.Renderer, _ *nodes.ControlStructureBlock) error {
	value := r.Eval(s.value)
	if value.IsError() {
		return value
	} else if s.field == nil {
		r.Environment.Context.Set(s.name.Val, value.Interface())
		return nil
	}
	target, _ := r.Environment.Context.Get(s.name.Val)
	fields, ok := target.(namespace)
	if !ok {
		return errors.New("only a namespace's fields can be set")
	}
	fields[s.field.Val] = value.Interface()
	return runOf(r.Evaluator()).weigh(exec.AsValue(fields), 0)
}
