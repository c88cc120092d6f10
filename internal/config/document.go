package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"tendril/internal/bom"
)

// Document parses YAML that a person wrote, and refuses what it would read otherwise than it looks.
// An empty file gives nil.
func Document(text []byte) (*yaml.Node, error) {
	text = bom.Decode(text)
	documents := yaml.NewDecoder(bytes.NewReader(text))
	var first yaml.Node
	if err := documents.Decode(&first); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, explain(err, text)
	}
	root := first.Content[0]
	var lines [][]rune
	for line := range strings.Lines(bom.Text(text)) {
		lines = append(lines, []rune(line))
	}
	if err := checkTyping(root, lines, false); err != nil {
		return nil, err
	}
	var second yaml.Node
	if err := documents.Decode(&second); err != nil && !errors.Is(err, io.EOF) {
		return nil, explain(err, text)
	} else if len(second.Content) > 0 && second.Content[0].Tag != "!!null" {
		return nil, errors.New(`there is more after a "---" line; keep everything in one document`)
	}
	return root, nil
}

var (
	falseSpace  = regexp.MustCompile(`(?m)^ *\t|(^|:) *\x{a0}`)
	falseKey    = regexp.MustCompile(`^[\w.]+:\x{a0}`)
	smartQuoted = regexp.MustCompile(`^[“”„‘’«].*[“”‘’»]$`)
)

// explain adds to a syntax error a cause that cannot be seen in an editor.
func explain(err error, text []byte) error {
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("```")) {
		return errors.New("it begins with ``` as a block in Markdown does; remove that line, and the one that closes it")
	} else if at := falseSpace.FindIndex(text); at != nil {
		return fmt.Errorf("%w; line %d has a tab or a non-breaking space where YAML takes only plain spaces", err, 1+bytes.Count(text[:at[0]], []byte("\n")))
	}
	return err
}

// checkTyping looks for slips in node. afterKey says that it follows its key on the same line.
func checkTyping(node *yaml.Node, lines [][]rune, afterKey bool) error {
	var source []rune
	if node.Line <= len(lines) && node.Column <= len(lines[node.Line-1]) {
		source = lines[node.Line-1][node.Column-1:]
	}
	switch {
	// The parser keeps no trace of a lone "!", and "when: ! a" would mean its opposite.
	case len(source) > 1 && source[0] == '!' && source[1] != '!':
		return fmt.Errorf(`line %d: YAML drops a leading "!"; put the whole value in quotes`, node.Line)
	case node.Style == 0 && !afterKey && falseKey.MatchString(node.Value):
		return fmt.Errorf("line %d has a non-breaking space after a key, where YAML takes only a plain space", node.Line)
	case node.Style == 0 && smartQuoted.MatchString(node.Value):
		return fmt.Errorf(`line %d: %.80s has curly quotes; use straight ones (")`, node.Line, node.Value)
	}
	for i, child := range node.Content {
		if node.Kind == yaml.SequenceNode && child.Tag == "!!null" {
			return fmt.Errorf("line %d: an item of the list is empty; remove it, or put it in quotes if it is text", child.Line)
		}
		afterKey := node.Kind == yaml.MappingNode && i%2 == 1 && node.Content[i-1].Line == child.Line
		if err := checkTyping(child, lines, afterKey); err != nil {
			return err
		}
	}
	return nil
}
