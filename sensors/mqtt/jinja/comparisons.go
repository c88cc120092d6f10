package jinja

import (
	"slices"

	"github.com/nikolalohinski/gonja/v2/nodes"
	"github.com/nikolalohinski/gonja/v2/tokens"
)

func isComparison(token *tokens.Token) bool {
	return slices.Contains([]string{"<", "<=", ">", ">=", "==", "!="}, token.Val)
}

// depths says how many parentheses are open at each comparison, by its place in the
// source. gonja gives "a < b < c" and "(a < b) < c" the same tree.
func depths(stream *tokens.Stream) map[int]int {
	all := map[int]int{}
	for depth := 0; !stream.End(); stream.Next() {
		switch token := stream.Current(); {
		case token.Type == tokens.LeftParenthesis:
			depth++
		case token.Type == tokens.RightParenthesis:
			depth--
		case isComparison(token):
			all[token.Pos] = depth
		}
	}
	return all
}

// comparison compiles a chain such as "a < b < c", which holds if each link does.
func (c *compiler) comparison(last *nodes.BinaryExpression) expression {
	var signs []string
	var operands []nodes.Expression
	var first nodes.Expression = last
	for {
		link, ok := first.(*nodes.BinaryExpression)
		if !ok || !isComparison(link.Operator.Token) || c.depths[link.Operator.Token.Pos] != c.depths[last.Operator.Token.Pos] {
			break
		}
		signs, operands, first = append(signs, link.Operator.Token.Val), append(operands, link.Right), link.Left
	}
	slices.Reverse(signs)
	slices.Reverse(operands)
	return c.apply(func(c call) (holds any, err error) {
		left := c.in
		for i, right := range c.Args {
			if holds, err = c.operate(left, signs[i], right); holds != true {
				break
			}
			left = right
		}
		return holds, err
	}, first, operands, nil)
}
