// Package jinja renders Home Assistant's value and command templates.
//
// gonja parses them, and this package runs the result. Templates come from whoever
// can publish to a broker, and gonja's renderer has no limits and reads what is
// missing as zero. It also finds methods by reflection, so that importing it stops
// the linker from dropping any, which costs the edge 8 MB.
package jinja

import (
	"fmt"
	"strings"

	"github.com/nikolalohinski/gonja/v2/config"
	"github.com/nikolalohinski/gonja/v2/parser"
	"github.com/nikolalohinski/gonja/v2/tokens"
)

// Limits on a template, in bytes.
const (
	MaxSource = 16 << 10
	MaxOutput = 16 << 10
)

// Template is safe for concurrent use.
type Template struct {
	body statement
	size int
}

// Vars are what a template may refer to: nil, bool, int, float64, string, and
// []any and map[string]any of those. An error stands for something undefined, and
// is given as the reason if the template cannot do without it.
type Vars map[string]any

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
			err = fmt.Errorf("the template %.80q is not supported: %.200s", source, err.Error())
		}
	}()
	syntax := config.New()
	expanded := expandConditionals(source, syntax)
	parsed, err := parser.NewParser("template", tokens.LexAll(expanded, syntax), syntax, nil, tagSet{}).Parse()
	if err != nil {
		return nil, err
	}
	c := compiler{depths: depths(tokens.LexAll(expanded, syntax))}
	return &Template{c.block(parsed.Nodes), len(source)}, c.err
}

// Render returns the template's output, without the space around it.
func (t *Template) Render(vars Vars) (text string, err error) {
	r := &run{operations: operations(), vars: vars, left: budget, perItem: stepCost + t.size}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the template failed: %.200s", fmt.Sprint(cause))
		}
	}()
	if err := t.body(r); err != nil {
		return "", err
	}
	return strings.TrimSpace(r.output.String()), nil
}
