// Package config reads YAML files strictly. It knows no feature: each package
// declares its own options as a struct with json tags, and decodes its [Section].
//
// Keys match in any case. "${NAME}" in a value is an environment variable, and
// "$${" is a literal "${". Every error names the file, the line and the key.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"strings"

	"tendril/internal/disk"
)

// MaxSize is the largest config file, in bytes.
const MaxSize = disk.MaxText

// Section is a part of a config file that has not been decoded yet. A struct
// field of this type captures its key's value for another package to decode.
type Section struct {
	file  *file
	path  string // as in "devices[2].every", in lower case
	value any
}

// Env lets environment variables override keys: with the prefix TENDRIL, the
// key listen.http is overridden by TENDRIL_LISTEN_HTTP.
type Env struct {
	Prefix string
	Keys   []string
	// Spared, if set, picks the keys under which a variable that is not set is no
	// error, and stays as it is written. A path is as in "devices[2].url", in lower case.
	Spared func(path string) bool
}

// Load reads the file at path. A missing file is an empty one.
func Load(path string, env Env) (Section, error) {
	text, err := disk.ReadFile(path, MaxSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Section{}, err
	}
	return Parse(path, text, env)
}

// Parse reads text as the content of a file called name.
func Parse(name string, text []byte, env Env) (Section, error) { return parse(name, text, env, "") }

// ParseList is like [Parse], but a file may also be a bare list, which is then the value of key.
func ParseList(name string, text []byte, key string) (Section, error) {
	return parse(name, text, Env{}, key)
}

func parse(name string, text []byte, env Env, listKey string) (Section, error) {
	if len(text) > MaxSize {
		return Section{}, fmt.Errorf("%s is larger than the limit of %d bytes", name, MaxSize)
	}
	f := &file{name: name, spared: env.Spared, places: map[string]place{}}
	values, err := f.read(text, listKey)
	var settings map[string]any
	if err == nil {
		settings, err = fold(values, env)
	}
	if err != nil {
		return Section{}, fmt.Errorf("%s: %w", name, err)
	}
	for path := range f.places {
		if !strings.Contains(path, "[") {
			restore(settings, path)
		}
	}
	return Section{file: f, value: settings}, nil
}

// restore puts back a key that [fold] dropped for having no value: a misspelt one
// is still an error.
func restore(settings map[string]any, path string) {
	key, rest, nested := strings.Cut(path, ".")
	if settings[key] == nil {
		if settings[key] = nil; nested {
			settings[key] = map[string]any{}
		}
	}
	if inner, ok := settings[key].(map[string]any); ok && nested {
		restore(inner, rest)
	}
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

// IsSet reports whether the section has a value.
func (s Section) IsSet() bool { return s.value != nil }

// IsList reports whether the section was written as a list, and not as a lone value.
func (s Section) IsList() bool {
	_, isList := s.value.([]any)
	return isList
}

// Same reports whether two sections hold the same settings.
func (s Section) Same(other Section) bool { return reflect.DeepEqual(s.value, other.value) }

// SameApartFrom reports whether two sections hold the same settings, leaving keys aside.
func (s Section) SameApartFrom(other Section, keys ...string) bool {
	rest := func(s Section) map[string]any {
		fields, _ := s.fields()
		kept := map[string]any{}
		maps.Copy(kept, fields)
		for _, key := range keys {
			delete(kept, strings.ToLower(key))
		}
		return kept
	}
	return reflect.DeepEqual(rest(s), rest(other))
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
