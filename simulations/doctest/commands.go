package doctest

import (
	"context"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"tendril/internal/cli"
	"tendril/internal/home"
)

// use is one command line of the manual.
type use struct {
	piece
	args []string
	// mention is set for one within a sentence or a table, which may stop short.
	mention bool
}

var (
	placeholder = regexp.MustCompile(`^[A-Z][A-Z_/]*$`)
	optional    = regexp.MustCompile(`(^|\s)\[([^\[\]]*)\]`)
	choice      = regexp.MustCompile(`[\w-]+(\|[\w-]+)+`)
)

// usesOf finds the lines that run program.
func usesOf(t *testing.T, program string, pages []page) (all []use) {
	t.Helper()
	starts := regexp.MustCompile(`^(\S*/)?` + program + `\s`)
	add := func(at piece, mention bool) {
		for _, line := range variants(at.text) {
			calls, err := callsIn(line)
			if err != nil && starts.MatchString(line) {
				t.Errorf("%v: %s: %v", at, at.text, err)
			}
			for _, words := range calls {
				if len(words) > 1 && path.Base(words[0]) == program {
					all = append(all, use{at, words[1:], mention})
				}
			}
		}
	}
	for _, p := range pages {
		for _, span := range p.spans {
			add(span, true)
		}
		for _, line := range p.lines() {
			add(line, false)
		}
	}
	return all
}

// lines are those of the blocks that may be shell.
func (p page) lines() (all []piece) {
	for _, block := range p.blocks {
		if block.language == "" || block.language == "sh" {
			all = append(all, linesOf(block)...)
		}
	}
	return all
}

// linesOf splits a block into lines, of which one that ends in a backslash goes on.
func linesOf(block piece) (lines []piece) {
	next := piece{page: block.page, line: block.line}
	for i, line := range strings.Split(block.text, "\n") {
		if next.text += line; strings.HasSuffix(line, `\`) {
			next.text += "\n"
			continue
		}
		if next.text = strings.TrimPrefix(strings.TrimSpace(next.text), "$ "); next.text != "" {
			lines = append(lines, next)
		}
		next = piece{page: block.page, line: block.line + i + 1}
	}
	return lines
}

// variants spells out a synopsis: with all that is [optional], and once for each of a|b.
func variants(line string) (all []string) {
	line = optional.ReplaceAllString(line, "$1$2")
	at := choice.FindStringIndex(line)
	if at == nil {
		return []string{line}
	}
	for word := range strings.SplitSeq(line[at[0]:at[1]], "|") {
		all = append(all, variants(line[:at[0]]+word+line[at[1]:])...)
	}
	return all
}

// callsIn gives the words of each command in a line of shell. It runs nothing.
func callsIn(line string) (calls [][]string, err error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil, err
	}
	values := &expand.Config{
		Env: expand.FuncEnviron(func(string) string { return "VALUE" }),
		CmdSubst: func(w io.Writer, _ *syntax.CmdSubst) error {
			_, err := io.WriteString(w, "VALUE")
			return err
		},
	}
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			continue
		}
		var words []string
		for _, arg := range call.Args {
			word, wrong := expand.Literal(values, arg)
			if err = errors.Join(err, wrong); word != "..." {
				words = append(words, word)
			}
		}
		calls = append(calls, unwrap(words))
	}
	return calls, err
}

// unwrap leaves out what only says where or as whom a command runs.
func unwrap(words []string) []string {
	if len(words) > 3 && slices.Contains([]string{"sudo -u", "docker exec"}, words[0]+" "+words[1]) {
		return words[3:]
	} else if len(words) > 1 && words[0] == "sudo" {
		return words[1:]
	}
	return words
}

// CheckCommands has a program's own tree of commands parse each line of the manual that
// runs it. Nothing is run. A tree lives in its package main, so that package's test calls this.
func CheckCommands(t *testing.T, tree func() *cobra.Command) {
	t.Setenv(home.ProfileVariable, "") // parsing --profile sets it
	program := tree().Name()
	uses := usesOf(t, program, manual(t))
	if len(uses) == 0 {
		t.Fatalf("the manual never runs %s", program)
	}
	for _, u := range uses {
		if err := u.parse(tree); err != nil {
			t.Errorf("%v: %s: %v", u.piece, u.text, err)
		}
	}
	t.Logf("%d lines", len(uses))
}

func (u use) parse(tree func() *cobra.Command) error {
	err := u.parseAs(tree(), u.args)
	for missing := 1; u.mention && err != nil && missing <= 3; missing++ {
		if u.parseAs(tree(), slices.Concat(u.args, slices.Repeat([]string{"VALUE"}, missing))) == nil {
			return nil
		}
	}
	return err
}

func (u use) parseAs(top *cobra.Command, args []string) error {
	u.disarm(top)
	top.SetArgs(args)
	top.SetOut(io.Discard)
	top.SetErr(io.Discard)
	_, err := cli.Execute(context.Background(), top)
	if u.mention && errors.Is(err, cli.ErrNoCommand) {
		return nil
	}
	return err
}

// disarm leaves a tree only its checks of flags and arguments.
func (u use) disarm(command *cobra.Command) {
	command.PersistentPreRunE, command.PreRunE = nil, nil
	if command.RunE != nil {
		command.RunE = func(*cobra.Command, []string) error { return nil }
	}
	loosen := func(flag *pflag.Flag) {
		flag.Value = orPlaceholder{flag.Value}
		if u.mention {
			flag.Annotations = nil // which make it required
		}
	}
	command.Flags().VisitAll(loosen)
	command.PersistentFlags().VisitAll(loosen)
	for _, sub := range command.Commands() {
		u.disarm(sub)
	}
}

// orPlaceholder also takes a word such as N, whatever the flag's type.
type orPlaceholder struct{ pflag.Value }

func (v orPlaceholder) Set(text string) error {
	if placeholder.MatchString(text) {
		return nil
	}
	return v.Value.Set(text)
}
