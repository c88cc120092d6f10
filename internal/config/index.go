package config

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Limits on a file once its aliases are expanded.
const (
	maxValues = 200_000
	maxPath   = 1024
	// maxKeys is for one group. YAML's decoder compares each key with every other.
	maxKeys = 1000
)

// file remembers what Viper forgets: where each key stands and how it is spelled.
type file struct {
	name   string
	places map[string]place
	spared func(path string) bool
}

type place struct {
	line    int
	path    string // as its author spelled it
	literal string // a scalar's text, so that the id 007 is not read as 7
	blank   bool
}

// read returns the values and notes the place of each.
// A bare list is the value of listKey, if there is one.
func (f *file) read(text []byte, listKey string) (values map[string]any, err error) {
	root, err := Document(text)
	if root == nil {
		return nil, err
	} else if err := checkKeys(root); err != nil {
		return nil, err
	}
	if root.Kind == yaml.SequenceNode && listKey != "" {
		root = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: listKey, Line: root.Line}, root}}
	}
	if root.Kind != yaml.MappingNode && root.Tag != "!!null" {
		return nil, fmt.Errorf(`line %d: expected settings of the form "key: value"`, root.Line)
	}
	// The decoder refuses an alias that holds itself, which walk would follow for ever.
	if err := root.Decode(&values); err != nil {
		return nil, err
	}
	return values, f.walk(root, "", false)
}

// checkKeys stops at the first repeat. The decoder would describe every pair of them.
func checkKeys(group *yaml.Node) error {
	for _, child := range group.Content {
		if err := checkKeys(child); err != nil {
			return err
		}
	}
	if group.Kind != yaml.MappingNode {
		return nil
	} else if len(group.Content) > 2*maxKeys {
		return fmt.Errorf("line %d: there are more than %d keys in one place", group.Line, maxKeys)
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(group.Content, 2) {
		key := pair[0]
		if earlier, twice := lines[key.Value]; twice {
			return fmt.Errorf("line %d: %.80s is already set on line %d", key.Line, key.Value, earlier)
		}
		lines[key.Value] = key.Line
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
