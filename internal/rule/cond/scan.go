package cond

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"
)

var (
	quotedOrWord = regexp.MustCompile(`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|` + "`[^`]*`" + `|\w+(?:(?:-+\.?|\.)\w+)*`)
	plainNumber  = regexp.MustCompile(`^(?:0[xX][[:xdigit:]]+|\d[\d_]*(?:\.\d+)?(?:[eE]-?\d*)?)$`)
	quantity     = regexp.MustCompile(`^(?:[\d.]+[a-z]*)+$`)
	hasField     = regexp.MustCompile(`\.[A-Za-z_]`)
)

// scan splits a condition into tokens. Names such as pi-4.temp.value and
// durations such as 5m each become one identifier: they are hidden from expr's
// lexer behind as many underscores, which keeps every column where it was.
func scan(source string, readings map[string]Field) ([]lexer.Token, error) {
	masked := []byte(source)
	for at := 0; ; {
		found := quotedOrWord.FindStringIndex(source[at:])
		if found == nil {
			break
		}
		start, match := at+found[0], source[at+found[0]:at+found[1]]
		if !strings.ContainsAny(match[:1], "\"'`") {
			match = firstOperand(match, readings)
			if !plainNumber.MatchString(match) && strings.ContainsAny(match, ".-0123456789") {
				copy(masked[start:], strings.Repeat("_", len(match)))
			}
		}
		at = start + len(match)
	}
	tokens, err := lexer.Lex(file.NewSource(string(masked)))
	if bad, ok := errors.AsType[*file.Error](err); ok {
		return nil, errorAt(bad.From+1, "%s", bad.Message)
	}
	runes := []rune(source)
	for i, token := range tokens {
		switch token.Kind {
		case lexer.Identifier:
			tokens[i].Value = string(runes[token.From:token.To])
		case lexer.EOF:
			tokens[i].From = len(runes)
		}
	}
	return tokens, nil
}

// firstOperand cuts word at the first dash that is a minus. A dash is part of a
// name unless what stands before it makes sense alone.
func firstOperand(word string, readings map[string]Field) string {
	if name := knownPrefix(word, readings); name != "" {
		return name
	}
	head, rest, _ := strings.Cut(word, "-")
	alone := quantity.MatchString(head) || slices.Contains(calendarNames, head)
	if alone && !plainNumber.MatchString(word) && (!hasField.MatchString(rest) || knownPrefix(rest, readings) != "") {
		return head
	}
	return word
}

// knownPrefix returns the longest reading that is word, or word up to a dash.
func knownPrefix(word string, readings map[string]Field) string {
	for end := len(word); end > 0; end = strings.LastIndexByte(word[:end], '-') {
		if _, ok := readings[word[:end]]; ok {
			return word[:end]
		}
	}
	return ""
}
