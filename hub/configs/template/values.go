package template

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"tendril/internal/config"
)

const (
	maxValues = 8 << 20
	// everyNode stands for a node's name, for the values of those that have none of their own.
	everyNode = "*"
)

// Values are variables by node and name, both in lower case.
type Values map[string]map[string]string

// Lists reports whether a node has values of its own.
func (v Values) Lists(node string) bool { return v[strings.ToLower(node)] != nil }

func (v Values) of(node string) map[string]string {
	own := map[string]string{}
	maps.Copy(own, v[everyNode])
	maps.Copy(own, v[strings.ToLower(node)])
	return own
}

// ReadValues reads a YAML or JSON file that maps nodes to their values, or else a table with a row for each node.
func ReadValues(path string) (Values, error) {
	text, err := readText(path, maxValues)
	if err != nil {
		return nil, err
	}
	values := Values{}
	if slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) {
		err = values.readYAML(text)
	} else {
		err = values.readTable(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return values, nil
}

func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// add takes one node's variables. A value that is nil is missing.
func (v Values) add(line int, node string, names []string, values []*string) error {
	if node = fold(node); node == "" {
		return fmt.Errorf("line %d has values but names no node", line)
	} else if v[node] != nil {
		return fmt.Errorf("line %d: %.80s is listed twice", line, node)
	}
	v[node] = map[string]string{}
	for i, name := range names {
		switch {
		case slices.Contains(names[:i], name):
			return fmt.Errorf("the variable %.80s is given twice", name)
		case name == nameVariable || name == labelsVariable:
			return fmt.Errorf("{{%s}} is the node's own; call this variable something else", name)
		case values[i] != nil:
			v[node][name] = *values[i]
		}
	}
	return nil
}

func (v Values) readYAML(text string) error {
	const shape = `line %d: expected a node's name with its values, as in "shed-1: {pin: 17}"`
	root, err := config.Document([]byte(text))
	if root == nil {
		return cmp.Or(err, errors.New("it is empty"))
	} else if root.Kind != yaml.MappingNode {
		return fmt.Errorf(shape, root.Line)
	}
	for pair := range slices.Chunk(root.Content, 2) {
		var own map[string]yaml.Node
		if err := pair[1].Decode(&own); err != nil {
			return fmt.Errorf(shape+", each of them once", pair[0].Line)
		}
		var names []string
		var values []*string
		for name, value := range own {
			if value.Kind == yaml.AliasNode {
				value = *value.Alias
			}
			if value.Kind != yaml.ScalarNode {
				return fmt.Errorf("line %d: %.80s must be a single value", value.Line, name)
			}
			// The text as it was typed, so that 007 and 1.10 stay so.
			if names, values = append(names, fold(name)), append(values, &value.Value); value.Tag == "!!null" {
				values[len(values)-1] = nil
			}
		}
		if err := v.add(pair[0].Line, pair[0].Value, names, values); err != nil {
			return err
		}
	}
	return nil
}

// readTable takes for the header the first line that has a column of nodes, with any of the usual separators.
func (v Values) readTable(text string) error {
	above := 0
	for line := range strings.Lines(text) {
		for _, separator := range ",;\t|" {
			header, _ := table(line, separator).Read()
			for i := range header {
				header[i] = fold(header[i])
			}
			column := slices.Index(header, "node")
			if column < 0 {
				column = slices.Index(header, nameVariable)
			}
			if column >= 0 && len(header) > 1 {
				return v.readRows(table(strings.Repeat("\n", above+1)+text[len(line):], separator), header, column)
			}
		}
		text, above = text[len(line):], above+1
	}
	return errors.New(`there is no header with a column "node" and one for each variable`)
}

func table(text string, separator rune) *csv.Reader {
	rows := csv.NewReader(strings.NewReader(text))
	rows.Comma, rows.FieldsPerRecord, rows.TrimLeadingSpace = separator, -1, separator != '\t'
	return rows
}

func (v Values) readRows(rows *csv.Reader, header []string, column int) error {
	for {
		row, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case strings.TrimSpace(strings.Join(row, "")) == "":
			continue
		}
		line, _ := rows.FieldPos(0)
		var node string
		var names []string
		var values []*string
		for i, cell := range row {
			switch cell = strings.TrimSpace(cell); {
			case cell == "":
			case i >= len(header):
				return fmt.Errorf("line %d has more cells than the header; put a value with a %q in quotes", line, rows.Comma)
			case i == column:
				node = cell
			case header[i] != "":
				names, values = append(names, header[i]), append(values, &cell)
			}
		}
		if err := v.add(line, node, names, values); err != nil {
			return err
		}
	}
}
