package jinja

import (
	"slices"
	"strings"

	"github.com/nikolalohinski/gonja/v2/config"
	"github.com/nikolalohinski/gonja/v2/tokens"
)

// expandConditionals turns each "A if C else B" into "((C) and [A] or [B])[0]",
// because gonja knows the first form only once, at the top of a tag.
func expandConditionals(source string, syntax *config.Config) string {
	x := expander{source: source, stream: tokens.LexAll(source, syntax)}
	expanded := x.group(false)
	if x.stream.IsError() || !x.stream.End() {
		return source // for the parser to complain about
	}
	return expanded + source[x.done:]
}

type expander struct {
	source string
	stream *tokens.Stream
	done   int // how much of source has been taken
}

// take returns the source of the current token, up to the next one.
func (x *expander) take() string {
	x.stream.Next()
	start := x.done
	if x.done = len(x.source); !x.stream.End() {
		x.done = max(start, x.stream.Current().Pos)
	}
	return x.source[start:x.done]
}

// group expands up to the bracket or the end of a tag that closes it. The "if" of
// a statement, before any "=", is not a conditional.
func (x *expander) group(statement bool) string {
	var out strings.Builder
	var words []string // of the present expression; "if" and "else" are bare
	flush := func() {
		out.WriteString(conditional(words))
		words = nil
	}
	for !x.stream.End() {
		switch token := x.stream.Current(); token.Type {
		case tokens.RightParenthesis, tokens.RightBracket, tokens.RightBrace, tokens.VariableEnd, tokens.BlockEnd:
			flush()
			return out.String()
		case tokens.LeftParenthesis, tokens.LeftBracket, tokens.LeftBrace, tokens.VariableBegin, tokens.BlockBegin:
			opening, inside := x.take(), x.group(token.Type == tokens.BlockBegin)
			if words = append(words, opening+inside); !x.stream.End() {
				words = append(words, x.take())
			}
		case tokens.Comma, tokens.Colon, tokens.Assign:
			flush()
			// gonja refuses a comma at the end of a dictionary.
			if mark := x.take(); token.Type != tokens.Comma || x.stream.End() || x.stream.Current().Type != tokens.RightBrace {
				out.WriteString(mark)
			}
			statement = statement && token.Type != tokens.Assign
		default:
			word := x.take()
			if last := len(words) - 1; last >= 0 && words[last] == "." && subscript(token) != "" {
				words, word = words[:last], subscript(token)+" "
			} else if token.Type == tokens.Name && !statement && (token.Val == "if" || token.Val == "else") {
				word = keyword + token.Val
			} else if token.Type == tokens.String {
				word = keepEscapes(word)
			}
			words = append(words, word)
		}
	}
	flush()
	return out.String()
}

// subscript respells what follows a dot, if gonja would take it for a keyword or a fraction.
func subscript(token *tokens.Token) string {
	if token.Type == tokens.Float {
		return "[" + strings.Replace(token.Val, ".", "][", 1) + "]"
	} else if slices.Contains([]string{"in", "is", "not", "and", "or", "if", "else"}, token.Val) {
		return "['" + token.Val + "']"
	}
	return ""
}

// keepEscapes doubles the backslash of an escape such as \d, which Python leaves
// as it is and gonja refuses.
func keepEscapes(literal string) string {
	var out strings.Builder
	escaped := false
	for _, r := range literal {
		if escaped && !strings.ContainsRune(`\'"abfnrtvxu`, r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
		escaped = r == '\\' && !escaped
	}
	return out.String()
}

// keyword marks a word of a conditional. One that is left over is a syntax error.
const keyword = "\x00"

func conditional(words []string) string {
	i := slices.Index(words, keyword+"if")
	if i < 0 {
		return strings.Join(words, "")
	}
	condition, otherwise := words[i+1:], `""`
	if j := slices.Index(condition, keyword+"else"); j >= 0 {
		condition, otherwise = condition[:j], conditional(condition[j+1:])
	}
	return " ((" + strings.Join(condition, "") + ") and [" + strings.Join(words[:i], "") + "] or [" + otherwise + "])[0] "
}
