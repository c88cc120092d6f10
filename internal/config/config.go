// Package config reads YAML files strictly. It knows no feature: each package
// declares its own options as a struct with json tags, and decodes its [Section].
//
// Keys match in any case. "${NAME}" in a value is an environment variable, and
// "$${" is a literal "${". Every error names the file, the line and the key.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"
)

// MaxSize is the largest config file, in bytes.
const MaxSize = 1 << 20

// Section is a part of a config file that has not been decoded yet. A struct
// field of this type captures its key's value for another package to decode.
type Section struct {
	file  *file
	path  string // as in "devices[2].every", in lower case
	value any
}

// file remembers what Viper forgets: where each key stands and how it is spelled.
type file struct {
	name   string
	places map[string]place
}

type place struct {
	line    int
	path    string // as its author spelled it
	literal string // a scalar's text, so that the id 007 is not read as 7
}

// Env lets environment variables override keys: with the prefix TENDRIL, the
// key listen.http is overridden by TENDRIL_LISTEN_HTTP.
type Env struct {
	Prefix string
	Keys   []string
}

// Load reads the file at path. A missing file is an empty one.
func Load(path string, env Env) (Section, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Parse(path, nil, env)
	} else if err != nil {
		return Section{}, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, MaxSize+1))
	if err != nil {
		return Section{}, err
	}
	return Parse(path, text, env)
}

// Parse reads text as the content of a file called name.
func Parse(name string, text []byte, env Env) (Section, error) {
	if len(text) > MaxSize {
		return Section{}, fmt.Errorf("%s is larger than the limit of %d bytes", name, MaxSize)
	}
	f := &file{name: name, places: map[string]place{}}
	if err := f.index(text); err != nil {
		return Section{}, fmt.Errorf("%s: %w", name, err)
	}
	v := viper.New()
	v.SetConfigType("yaml")
	v.SetEnvPrefix(env.Prefix)
	v.SetEnvKeyReplacer(strings.NewReplacer(".", "_"))
	for _, key := range env.Keys {
		v.MustBindEnv(key)
	}
	if err := v.ReadConfig(bytes.NewReader(text)); err != nil {
		return Section{}, fmt.Errorf("%s: %w", name, errors.Unwrap(err))
	}
	settings := v.AllSettings()
	// Viper drops keys that have no value, but a misspelt one is still an error.
	for path := range f.places {
		if _, kept := settings[path]; !kept && !strings.ContainsAny(path, ".[") {
			settings[path] = nil
		}
	}
	return Section{file: f, value: settings}, nil
}

func (f *file) index(text []byte) error {
	documents := yaml.NewDecoder(bytes.NewReader(text))
	var first yaml.Node
	if err := documents.Decode(&first); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	var second any
	if err := documents.Decode(&second); second != nil || err != nil && !errors.Is(err, io.EOF) {
		return errors.New(`there is more after a "---" line; keep all settings in one document`)
	}
	if root := first.Content[0]; root.Kind != yaml.MappingNode && root.Tag != "!!null" {
		return fmt.Errorf(`line %d: expected settings of the form "key: value"`, root.Line)
	}
	return f.walk(first.Content[0], "")
}

func (f *file) walk(node *yaml.Node, path string) error {
	for i, child := range node.Content {
		at, line := fmt.Sprintf("%s[%d]", path, i), child.Line
		if node.Kind == yaml.MappingNode {
			if i%2 == 0 {
				continue
			}
			at, line = join(path, node.Content[i-1].Value), node.Content[i-1].Line
		}
		if earlier, twice := f.places[strings.ToLower(at)]; twice {
			return fmt.Errorf("line %d: %s is already set on line %d", line, at, earlier.line)
		}
		found := place{line: line, path: at}
		if child.Kind == yaml.ScalarNode {
			found.literal = child.Value
		}
		f.places[strings.ToLower(at)] = found
		if err := f.walk(child, at); err != nil {
			return err
		}
	}
	return nil
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

// Key returns the section under name, which is empty if the file lacks it.
func (s Section) Key(name string) Section {
	name = strings.ToLower(name)
	fields, _ := s.value.(map[string]any)
	return Section{file: s.file, path: join(s.path, name), value: fields[name]}
}

// Index returns the i-th item of a list. A lone value counts as a list of one.
func (s Section) Index(i int) Section {
	items, isList := s.value.([]any)
	if !isList || i >= len(items) {
		return s
	}
	return Section{file: s.file, path: fmt.Sprintf("%s[%d]", s.path, i), value: items[i]}
}

// Dir is the folder of the file, against which relative paths are resolved.
func (s Section) Dir() string { return filepath.Dir(s.file.name) }

// Error is a problem at one place in a config file.
type Error struct {
	// Place is as in "edge.yaml:12: devices[1].every".
	Place string
	Err   error
}

func (e *Error) Error() string { return e.Place + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Errorf returns an error that points at this section.
func (s Section) Errorf(format string, args ...any) error {
	return s.Wrap(fmt.Errorf(format, args...))
}

// Wrap points err at this section, unless it is nil or already has a place.
func (s Section) Wrap(err error) error {
	if _, placed := errors.AsType[*Error](err); placed || err == nil || s.file == nil {
		return err
	}
	// A key that is missing has no line, so point at what should hold it.
	for path := s.path; path != ""; path = path[:max(0, strings.LastIndexAny(path, ".["))] {
		if at, ok := s.file.places[path]; ok {
			return &Error{Place: fmt.Sprintf("%s:%d: %s", s.file.name, at.line, at.path), Err: err}
		}
	}
	return &Error{Place: s.file.name, Err: err}
}
