package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Limits on a file once its aliases are expanded.
const (
	maxValues = 200_000
	maxPath   = 1024
)

// file remembers what Viper forgets: where each key stands and how it is spelled.
type file struct {
	name   string
	places map[string]place
}

type place struct {
	line    int
	path    string // as its author spelled it
	literal string // a scalar's text, so that the id 007 is not read as 7
	blank   bool
}

// index notes the place of every value, and refuses what YAML would read
// otherwise than it looks.
func (f *file) index(text []byte) error {
	documents := yaml.NewDecoder(bytes.NewReader(text))
	var first yaml.Node
	if err := documents.Decode(&first); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return explain(err, text)
	}
	var second any
	if err := documents.Decode(&second); second != nil || err != nil && !errors.Is(err, io.EOF) {
		return errors.New(`there is more after a "---" line; keep all settings in one document`)
	}
	root := first.Content[0]
	if root.Kind != yaml.MappingNode && root.Tag != "!!null" {
		return fmt.Errorf(`line %d: expected settings of the form "key: value"`, root.Line)
	}
	var lines [][]rune
	for line := range strings.Lines(string(text)) {
		lines = append(lines, []rune(line))
	}
	if err := checkTyping(root, lines); err != nil {
		return err
	}
	// The decoder refuses an alias that holds itself, which walk would follow for ever.
	if err := root.Decode(new(any)); err != nil {
		return err
	}
	return f.walk(root, "", false)
}

var (
	falseSpace  = regexp.MustCompile(`(?m)^ *\t|(^|:) *\x{a0}`)
	smartQuoted = regexp.MustCompile(`^[“”„‘’«].*[“”‘’»]$`)
)

// explain adds to a syntax error a cause that cannot be seen in an editor.
func explain(err error, text []byte) error {
	if at := falseSpace.FindIndex(text); at != nil {
		return fmt.Errorf("%w; line %d has a tab or a non-breaking space where YAML takes only plain spaces", err, 1+bytes.Count(text[:at[0]], []byte("\n")))
	}
	return err
}

func checkTyping(node *yaml.Node, lines [][]rune) error {
	var source []rune
	if node.Line <= len(lines) && node.Column <= len(lines[node.Line-1]) {
		source = lines[node.Line-1][node.Column-1:]
	}
	switch {
	// The parser keeps no trace of a lone "!", and "when: ! a" would mean its opposite.
	case len(source) > 1 && source[0] == '!' && source[1] != '!':
		return fmt.Errorf(`line %d: YAML drops a leading "!"; put the whole value in quotes`, node.Line)
	case node.Style == 0 && smartQuoted.MatchString(node.Value):
		return fmt.Errorf(`line %d: %.80s has curly quotes; use straight ones (")`, node.Line, node.Value)
	}
	for _, child := range node.Content {
		if node.Kind == yaml.SequenceNode && child.Tag == "!!null" {
			return fmt.Errorf("line %d: an item of the list is empty; remove it, or put it in quotes if it is text", child.Line)
		}
		if err := checkTyping(child, lines); err != nil {
			return err
		}
	}
	return nil
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// walk indexes what node holds. Keys that "<<" merges in yield to those that are there.
func (f *file) walk(node *yaml.Node, path string, merged bool) error {
	var merges []*yaml.Node
	for i, child := range node.Content {
		at := place{line: child.Line, path: fmt.Sprintf("%s[%d]", path, i)}
		child = resolve(child)
		if node.Kind == yaml.MappingNode {
			if i%2 == 0 {
				continue
			}
			key := node.Content[i-1]
			if key.Tag == "!!merge" {
				if merges = child.Content; child.Kind == yaml.MappingNode {
					merges = []*yaml.Node{child}
				}
				continue
			}
			at.path, at.line = join(path, key.Value), key.Line
		}
		if err := f.note(at, child, merged); err != nil {
			return err
		}
	}
	for _, source := range merges {
		if err := f.walk(resolve(source), path, true); err != nil {
			return err
		}
	}
	return nil
}

func (f *file) note(at place, value *yaml.Node, merged bool) error {
	switch earlier, twice := f.places[strings.ToLower(at.path)]; {
	case twice && merged && earlier.path == at.path:
		return nil
	case twice:
		return fmt.Errorf("line %d: %s is already set on line %d", at.line, at.path, earlier.line)
	case len(f.places) >= maxValues || len(at.path) > maxPath:
		return fmt.Errorf("line %d: the settings are too many or nested too deeply", at.line)
	}
	at.literal, at.blank = value.Value, value.Tag == "!!null"
	f.places[strings.ToLower(at.path)] = at
	return f.walk(value, at.path, false)
}
