// Package template makes each node's config from one YAML file with {{variables}}.
//
// The file is parsed before any variable is filled in, so that no value can become a key,
// a list, a comment or a reference to the device's environment.
package template

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"tendril/internal/bom"
	"tendril/internal/config"
	"tendril/internal/disk"
	"tendril/internal/lazy"
	"tendril/internal/suggest"
)

// The variables that every node has.
const nameVariable, labelsVariable = "name", "labels"

// While the file is parsed, variables are written between these, which mean nothing to YAML.
const opening, closing = "⟦", "⟧"

var (
	written = lazy.Regexp(`\{\{\{\{|\{\{(?: *([\pL\pN_.-][\pL\pN_. -]*)\}\})?`)
	marked  = lazy.Regexp(opening + `[^` + closing + `]*` + closing)
	bare    = lazy.Regexp(`^[\w./+-]+$`)
)

// Template is a file that is well-formed YAML.
type Template struct{ path, text string }

// Read reads a template.
func Read(path string) (*Template, error) {
	source, err := readText(path, config.MaxSize)
	if err != nil {
		return nil, err
	} else if strings.ContainsAny(source, opening+closing) {
		return nil, fmt.Errorf("%s: a template cannot hold %s or %s; put them in a variable", path, opening, closing)
	}
	var text strings.Builder
	for i, line := range slices.Collect(strings.Lines(source)) {
		text.WriteString(written().ReplaceAllStringFunc(line, func(found string) string {
			if found == "{{" && !strings.HasPrefix(strings.TrimSpace(line), "#") {
				err = fmt.Errorf("%s:%d: {{ starts no variable such as {{name}}; for two braces write {{{{", path, i+1)
			}
			if !strings.HasSuffix(found, "}}") {
				return "{{"
			}
			return opening + strings.Trim(found, "{} ") + closing
		}))
	}
	if err != nil {
		return nil, err
	}
	file, err := config.Parse(path, []byte(text.String()), config.Env{})
	if empty, _ := config.Parse(path, nil, config.Env{}); err == nil && file.Same(empty) {
		err = fmt.Errorf("%s has no settings, and would take every device and reflex off the nodes", path)
	}
	return &Template{path, text.String()}, err
}

func readText(path string, limit int64) (string, error) {
	raw, err := disk.ReadArgument(path, limit)
	if err != nil {
		return "", err
	}
	text := bom.Text(raw)
	if strings.ContainsRune(text, utf8.RuneError) || strings.ContainsRune(text, 0) {
		return "", fmt.Errorf("%s is not text in UTF-8: save it as that", path)
	}
	return text, nil
}

// Node is what a config is made for.
type Node struct {
	Name   string
	Labels []string
}

// Render makes a node's config. Its errors do not name the node.
func (t *Template) Render(node Node, values Values) (string, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(t.text), &document); err != nil {
		return "", err
	}
	f := filler{path: t.path, labels: node.Labels, values: values.of(node.Name)}
	f.values[nameVariable], f.values[labelsVariable] = node.Name, strings.Join(node.Labels, ",")
	if err := f.fill(&document); err != nil && values != nil && !values.Lists(node.Name) {
		return "", fmt.Errorf("the values do not list this node\n%w", err)
	} else if err != nil {
		return "", err
	}
	document.Content[0].Style = 0 // a node adds lines of its own, which cannot follow a closing brace
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := encoder.Encode(&document)
	return out.String(), err
}

type filler struct {
	path   string
	labels []string
	values map[string]string
}

func (f filler) fill(node *yaml.Node) error {
	for _, comment := range []*string{&node.HeadComment, &node.LineComment, &node.FootComment} {
		*comment = strings.NewReplacer(opening, "{{", closing, "}}").Replace(*comment)
	}
	if isLabels(node) {
		node.Kind, node.Tag, node.Value, node.Style, node.Content = yaml.SequenceNode, "", "", yaml.FlowStyle, f.labelItems()
		return nil
	} else if node.Kind == yaml.ScalarNode && strings.Contains(node.Value, opening) {
		return f.fillScalar(node)
	}
	var content []*yaml.Node
	var problems []error
	for i, child := range node.Content {
		switch {
		case node.Kind == yaml.SequenceNode && isLabels(child):
			content = append(content, f.labelItems()...)
		case node.Kind == yaml.MappingNode && i%2 == 0 && strings.Contains(child.Value, opening):
			return fmt.Errorf("%s:%d: a variable can be a value or a part of one, but not a key", f.path, child.Line)
		default:
			content, problems = append(content, child), append(problems, f.fill(child))
		}
	}
	node.Content = content
	return errors.Join(problems...)
}

func isLabels(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.Style == 0 && strings.EqualFold(node.Value, opening+labelsVariable+closing)
}

func (f filler) labelItems() (items []*yaml.Node) {
	for _, label := range f.labels {
		items = append(items, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: label})
	}
	return items
}

func (f filler) fillScalar(node *yaml.Node) (err error) {
	text := marked().ReplaceAllStringFunc(node.Value, func(found string) string {
		name := strings.Trim(found, opening+closing)
		value, set := f.values[strings.ToLower(name)]
		if !set {
			err = fmt.Errorf("%s:%d: there is no value for {{%s}}%s", f.path, node.Line, name, suggest.Hint(name, slices.Sorted(maps.Keys(f.values))))
		}
		return config.Reference().ReplaceAllStringFunc(value, func(ref string) string { return "$" + ref })
	})
	if err == nil && !slices.Equal(references(node.Value), references(text)) {
		err = fmt.Errorf("%s:%d: with its variables filled in, this would read the device's environment otherwise than the template does", f.path, node.Line)
	}
	// Unquoted, a number or a truth value stays one. All else is text.
	var read any
	if node.Style == 0 && bare().MatchString(text) {
		_ = yaml.Unmarshal([]byte(text), &read) // what is no YAML is text
	}
	switch node.Value, node.Tag = text, ""; read.(type) {
	case int, float64, bool:
	case string:
		node.Tag = "!!str"
	default:
		node.Tag, node.Style = "!!str", yaml.DoubleQuotedStyle
	}
	return err
}

// references are the variables that a device would read from its environment for text.
func references(text string) []string {
	return slices.DeleteFunc(config.Reference().FindAllString(text, -1), func(ref string) bool { return strings.HasPrefix(ref, "$$") })
}
