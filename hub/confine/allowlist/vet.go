package allowlist

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"mvdan.cc/sh/v3/syntax"

	"tendril/internal/disk"
	"tendril/internal/sandbox"
)

// maxScript bounds the parser's recursion.
const maxScript = 8 << 10

// List is what an owner has allowed.
type List struct {
	Entries []Entry
	// Untrusted are folders whose programs the caller could have written.
	Untrusted []string
}

// Vet returns the script to run in the place of this one, or why it is a miss.
// That script has only absolute programs and quoted words, so no shell can read
// more into it than was understood here.
func (l List) Vet(script string) (string, error) {
	if len(script) > maxScript {
		return "", fmt.Errorf("it is longer than %d bytes", maxScript)
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return "", fmt.Errorf("it cannot be parsed: %w", err)
	}
	return l.list(file.Stmts)
}

func (l List) list(statements []*syntax.Stmt) (_ string, err error) {
	if len(statements) == 0 {
		return "", errors.New("it is empty")
	}
	parts := make([]string, len(statements))
	for i, s := range statements {
		if parts[i], err = l.statement(s); err != nil {
			return "", err
		}
	}
	return strings.Join(parts, "; "), nil
}

func (l List) statement(s *syntax.Stmt) (text string, err error) {
	if s.Background || s.Coprocess || s.Disown || s.Negated {
		return "", errors.New("it negates a command, or runs one in the background")
	}
	switch command := s.Cmd.(type) {
	case *syntax.CallExpr:
		text, err = l.call(command)
	case *syntax.Subshell:
		text, err = l.list(command.Stmts)
		text = "( " + text + " )"
	case *syntax.BinaryCmd:
		left, leftErr := l.statement(command.X)
		right, rightErr := l.statement(command.Y)
		text, err = left+" "+command.Op.String()+" "+right, errors.Join(leftErr, rightErr)
	default:
		err = errors.New("it is more than programs, pipes and lists")
	}
	for _, r := range s.Redirs {
		to, _ := literal(r.Word)
		spelt := r.Op.String() + to
		if r.N != nil {
			spelt = r.N.Value + spelt
		}
		if !slices.Contains([]string{"2>&1", ">&2", "1>&2", ">/dev/null", "1>/dev/null", "2>/dev/null", "</dev/null"}, spelt) {
			return "", errors.New("it redirects to or from a file")
		}
		text += " " + spelt
	}
	return text, err
}

func (l List) call(call *syntax.CallExpr) (string, error) {
	if len(call.Assigns) > 0 {
		return "", errors.New("it sets a variable")
	}
	argv := make([]string, len(call.Args))
	for i, word := range call.Args {
		var known bool
		if argv[i], known = literal(word); !known {
			return "", errors.New("it has a variable, a substitution or a pattern, whose value is not known")
		}
	}
	return l.program(argv[0], argv[1:])
}

func (l List) program(name string, args []string) (string, error) {
	program, err := find(name)
	if err != nil {
		return "", err
	}
	file, links := sandbox.Resolve("", program)
	for _, path := range append(links, file) {
		if slices.ContainsFunc(l.Untrusted, func(dir string) bool { return disk.WithinFold(path, dir) }) {
			return "", fmt.Errorf("the agent can change %.80q", name)
		}
	}
	is := names(program)
	if slices.ContainsFunc(l.Entries, func(e Entry) bool { return e.matches(program, args) && e.pinsDown(is, args) }) {
		return quote(program, args), nil
	}

	// A harmless wrapper is judged by what it runs, if it is the one on the PATH.
	base := filepath.Base(program)
	if usual, _ := find(base); usual == program {
		if skip, ok := wrapped(base, args); ok {
			inner, err := l.program(args[skip], args[skip+1:])
			if strings.HasPrefix(inner, "(") || strings.Contains(args[skip], "=") {
				err = errors.New("it wraps more than a program")
			}
			return quote(program, args[:skip]) + " " + inner, err
		}
		if (base == "sh" || base == "bash") && len(args) == 2 && args[0] == "-c" {
			inner, err := l.Vet(args[1])
			return "( " + inner + " )", err
		}
	}
	return "", fmt.Errorf("no entry allows %.80q with these arguments", name)
}

func quote(program string, args []string) string {
	words := []string{shellquote.Join(program)}
	for _, arg := range args {
		words = append(words, "'"+strings.ReplaceAll(arg, "'", `'"'"'`)+"'")
	}
	return strings.Join(words, " ")
}

// literal returns a word's value if no expansion can change it.
func literal(word *syntax.Word) (value string, known bool) {
	for _, part := range word.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			if strings.ContainsAny(part.Value, `*?[{\`) || strings.HasPrefix(part.Value, "~") {
				return "", false
			}
			value += part.Value
		case *syntax.SglQuoted:
			if part.Dollar {
				return "", false
			}
			value += part.Value
		case *syntax.DblQuoted:
			for _, inner := range part.Parts {
				text, ok := inner.(*syntax.Lit)
				if !ok || part.Dollar || strings.Contains(text.Value, `\`) {
					return "", false
				}
				value += text.Value
			}
		default:
			return "", false
		}
	}
	return value, true
}
