// Package jinja renders Home Assistant's value and command templates, with gonja.
//
// Templates come from whoever can publish to a broker, and gonja has no limits and
// reads what is missing as zero. So each parsed template is rewritten to send its
// lookups, sums and calls through this package, which gives them Python's meaning
// and charges them to a budget.
package jinja

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/nikolalohinski/gonja/v2/builtins"
	"github.com/nikolalohinski/gonja/v2/config"
	"github.com/nikolalohinski/gonja/v2/exec"
	"github.com/nikolalohinski/gonja/v2/loaders"
	"github.com/nikolalohinski/gonja/v2/parser"
)

// Limits on a template, in bytes.
const (
	MaxSource = 16 << 10
	MaxOutput = 16 << 10
)

// Template is safe for concurrent use.
type Template struct {
	parsed *exec.Template
	size   int
}

// Vars are what a template may refer to: nil, bool, int, float64, string, and
// []any and map[string]any of those. An error stands for something undefined, and
// is given as the reason if the template cannot do without it.
type Vars map[string]any

var environment = sync.OnceValue(func() *exec.Environment {
	tags := map[string]parser.ControlStructureParser{"set": parseSet}
	for _, name := range []string{"if", "for", "break", "continue"} {
		tags[name], _ = builtins.ControlStructures.Get(name)
	}
	return &exec.Environment{
		Context: exec.EmptyContext(), Filters: exec.NewFilterSet(filters()), Tests: tests(),
		ControlStructures: exec.NewControlStructureSet(tags), Methods: builtins.Methods,
	}
})

// Compile fails on bad syntax, and on a tag, filter or function that is not supported.
func Compile(source string) (_ *Template, err error) {
	if len(source) > MaxSource {
		return nil, fmt.Errorf("the template is over %d bytes", MaxSource)
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			err = fmt.Errorf("the template %.80q is not supported: %.200s", source, cmp.Or(errors.Unwrap(err), err).Error())
		}
	}()
	const name = "/template"
	syntax := config.New()
	loader := loaders.MustNewMemoryLoader(map[string]string{name: expandConditionals(source, syntax)})
	parsed, err := exec.NewTemplate(name, syntax, loader, environment())
	if err != nil {
		return nil, err
	}
	var r rewriter
	r.statements(parsed.Root().Nodes)
	return &Template{parsed, len(source)}, r.err
}

// Render returns the template's output, without the space around it.
func (t *Template) Render(vars Vars) (text string, err error) {
	r := &run{vars: vars, left: budget, perItem: stepCost + t.size}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the template failed: %.200s", fmt.Sprint(cause))
		}
	}()
	err = t.parsed.Execute(r, exec.NewContext(map[string]any{runKey: r}))
	if r.left < 0 {
		return "", errTooMuch // even if a test such as "is defined" swallowed it
	} else if err != nil {
		return "", fmt.Errorf("%.300s", cmp.Or(r.failure, err).Error()) // gonja buries the cause
	}
	return strings.TrimSpace(r.output.String()), nil
}
