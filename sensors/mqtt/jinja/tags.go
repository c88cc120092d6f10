package jinja

import (
	"errors"

	"github.com/nikolalohinski/gonja/v2/nodes"
	"github.com/nikolalohinski/gonja/v2/parser"
	"github.com/nikolalohinski/gonja/v2/tokens"
)

// tagSet gives gonja's parser the tags that are supported.
type tagSet struct{}

func (tagSet) Get(name string) (parser.ControlStructureParser, bool) {
	jump := func(p, _ *parser.Parser) (nodes.ControlStructure, error) { return place{p.Current()}, nil }
	parse, ok := map[string]parser.ControlStructureParser{"if": parseIf, "for": parseFor, "set": parseSet, "break": jump, "continue": jump}[name]
	return parse, ok
}

// place makes a tag one of gonja's nodes.
type place struct{ token *tokens.Token }

func (p place) Position() *tokens.Token { return p.token }
func (place) String() string            { return "tag" }

// last parses the expression with which a tag ends.
func last(args *parser.Parser) (nodes.Expression, error) {
	expression, err := args.ParseExpression()
	if err == nil && !args.End() {
		err = args.Error("the tag should end here", args.Current())
	}
	return expression, err
}

type branch struct {
	place
	conditions []nodes.Expression
	bodies     [][]nodes.Node
	otherwise  []nodes.Node
}

func parseIf(p, args *parser.Parser) (nodes.ControlStructure, error) {
	b := &branch{place: place{args.Current()}}
	for {
		condition, err := last(args)
		if err != nil {
			return nil, err
		}
		var body *nodes.Wrapper
		if body, args, err = p.WrapUntil("elif", "else", "endif"); err != nil {
			return nil, err
		}
		b.conditions, b.bodies = append(b.conditions, condition), append(b.bodies, body.Nodes)
		if body.EndTag == "else" {
			if body, _, err = p.WrapUntil("endif"); err != nil {
				return nil, err
			}
			b.otherwise = body.Nodes
		}
		if body.EndTag == "endif" {
			return b, nil
		}
	}
}

func names(args *parser.Parser) (all []string) {
	for name := args.Match(tokens.Name); name != nil; name = args.Match(tokens.Name) {
		if all = append(all, name.Val); args.Match(tokens.Comma) == nil {
			break
		}
	}
	return all
}

type loop struct {
	place
	names        []string
	over, filter nodes.Expression
	body         []nodes.Node
}

func parseFor(p, args *parser.Parser) (_ nodes.ControlStructure, err error) {
	l := &loop{place: place{args.Current()}}
	if l.names = names(args); len(l.names) == 0 || args.Match(tokens.In) == nil {
		return nil, errors.New("for takes names, in and a list")
	}
	if l.over, err = args.ParseExpression(); err == nil && args.MatchName("if") != nil {
		l.filter, err = last(args)
	} else if err == nil && !args.End() {
		err = errors.New("a loop may have only an if after its list")
	}
	if err != nil {
		return nil, err
	}
	body, _, err := p.WrapUntil("endfor")
	if err != nil {
		return nil, err
	}
	l.body = body.Nodes
	return l, nil
}

type set struct {
	place
	names []string
	field string
	value nodes.Expression
}

func parseSet(_, args *parser.Parser) (_ nodes.ControlStructure, err error) {
	s, field := &set{place: place{args.Current()}}, &tokens.Token{}
	s.names = names(args)
	if args.Match(tokens.Dot) != nil {
		field = args.Match(tokens.Name)
	}
	if len(s.names) == 0 || field == nil || args.Match(tokens.Assign) == nil {
		return nil, errors.New("set takes names, = and a value")
	}
	s.field = field.Val
	s.value, err = last(args)
	return s, err
}
