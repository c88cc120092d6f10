package cond

import (
	"strconv"
	"strings"

	"github.com/expr-lang/expr/parser/lexer"
	"github.com/expr-lang/expr/parser/operator"

	"tendril/nodeproto"
)

type form uint8

const (
	literal form = iota
	name
	call
	list
	prefix
	infix
	choice // a ? b : c
)

// node is one part of a parsed condition.
type node struct {
	form   form
	column int
	text   string // the name, function or operator, or a literal as written
	value  Value  // of a literal
	args   []*node
}

// parser climbs precedences, which it takes from expr. After an error it sees
// only the end of the input, so every loop ends and the first error stands.
type parser struct {
	tokens []lexer.Token
	err    error
}

func parse(tokens []lexer.Token) (*node, error) {
	p := &parser{tokens: tokens}
	tree := p.expression()
	if p.peek().Kind != lexer.EOF {
		p.unexpected("an operator such as && or >")
	}
	return tree, p.err
}

func (p *parser) peek() lexer.Token {
	if p.err != nil || len(p.tokens) == 0 {
		return lexer.Token{Kind: lexer.EOF}
	}
	return p.tokens[0]
}

// take consumes a token and starts a node at it.
func (p *parser) take(form form) *node {
	token := p.tokens[0]
	p.tokens = p.tokens[1:]
	return &node{form: form, column: token.From + 1, text: token.Value}
}

// symbol returns the next token if it is an operator or a bracket.
func (p *parser) symbol() string {
	if token := p.peek(); token.Kind == lexer.Operator || token.Kind == lexer.Bracket {
		return token.Value
	}
	return ""
}

func (p *parser) accept(symbol string) bool {
	if p.symbol() != symbol {
		return false
	}
	p.tokens = p.tokens[1:]
	return true
}

func (p *parser) expect(symbol string) {
	if !p.accept(symbol) {
		p.unexpected(strconv.Quote(symbol))
	}
}

// slips are operators from other languages, and what they are called here.
var slips = map[string]string{"=": "==", "&": "&&", "|": "||", "AND": "and", "OR": "or", "is": "=="}

func (p *parser) unexpected(wanted string) {
	token := p.peek()
	switch meant, slip := slips[token.Value]; {
	case p.err != nil:
	case token.Kind == lexer.EOF:
		p.err = errorAt(token.From+1, "the condition ends where %s should follow", wanted)
	case slip:
		p.err = errorAt(token.From+1, "unexpected %q; did you mean %q?", token.Value, meant)
	default:
		p.err = errorAt(token.From+1, "unexpected %.40q; expected %s", token.Value, wanted)
	}
}

func (p *parser) expression() *node {
	test := p.binary(1) // above expr's pipe, so that "|" is reported as a slip
	if p.symbol() != "?" {
		return test
	}
	n := p.take(choice)
	yes := p.expression()
	p.expect(":")
	n.args = []*node{test, yes, p.expression()}
	return n
}

func (p *parser) binary(least int) *node {
	left := p.operand()
	var compared *node // the right side of the comparison just before
	for {
		symbol := p.symbol()
		negated := symbol == "not" && len(p.tokens) > 1 && operator.AllowedNegateSuffix(p.tokens[1].Value)
		if negated {
			symbol = p.tokens[1].Value
		}
		op, ok := operator.Binary[symbol]
		if !ok || op.Precedence < least {
			return left
		}
		p.accept("not")
		n := p.take(infix)
		right := p.binary(op.Precedence + 1)
		n.args = []*node{left, right}
		switch {
		case negated:
			n = &node{form: prefix, column: n.column, text: "not", args: []*node{n}}
		case compared != nil && operator.IsComparison(symbol): // 18 < x < 25
			n.args[0] = compared
			n = &node{form: infix, column: n.column, text: "&&", args: []*node{left, n}}
		}
		if left, compared = n, nil; operator.IsComparison(symbol) {
			compared = right
		}
	}
}

func (p *parser) fail(column int, format string, args ...any) {
	if p.err == nil {
		p.err = errorAt(column, format, args...)
	}
}

func (p *parser) operand() *node {
	if op, ok := operator.Unary[p.symbol()]; ok {
		n := p.take(prefix)
		n.args = []*node{p.binary(op.Precedence)}
		return n
	}
	switch kind := p.peek().Kind; {
	case p.accept("("):
		n := p.expression()
		p.expect(")")
		return n
	case p.symbol() == "[":
		n := p.take(list)
		n.args = p.items("]")
		return n
	case kind == lexer.String:
		n := p.take(literal)
		n.value = textValue(n.text)
		return n
	case kind == lexer.Number:
		return p.number()
	case kind == lexer.Identifier:
		return p.word()
	}
	p.unexpected("a reading or a value")
	return &node{}
}

func (p *parser) items(closing string) (items []*node) {
	for p.err == nil && !p.accept(closing) {
		items = append(items, p.expression())
		if !p.accept(",") {
			p.expect(closing)
			break
		}
	}
	return items
}

func (p *parser) number() *node {
	n := p.take(literal)
	digits := strings.ReplaceAll(n.text, "_", "")
	if strings.ContainsAny(digits, "xX") {
		digits += "p0" // which makes a hexadecimal integer a float
	}
	parsed, err := strconv.ParseFloat(digits, 64)
	if err != nil {
		p.fail(n.column, "%.40q is not a number", n.text)
	}
	n.value = numeric(parsed)
	return n
}

func (p *parser) word() *node {
	n := p.take(name)
	switch {
	case p.accept("("):
		n.form, n.args = call, p.items(")")
	case n.text == "true" || n.text == "false":
		n.form, n.value = literal, truthValue(n.text == "true")
	case quantity.MatchString(n.text):
		if length, err := nodeproto.ParseDuration(n.text); err == nil {
			n.form, n.value = literal, Value{kind: duration, num: length.Seconds()}
		}
	}
	return n
}
