package nodeproto

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema formats that mean something to [Spec.Check].
const (
	formatLevel    = "level"
	formatDuration = "duration"
	formatFile     = "file"
)

// Args are a command's arguments, as encoding/json decodes them.
type Args map[string]any

// ParseArgs decodes a JSON object. Nothing at all, or null, is no arguments.
func ParseArgs(raw []byte) (Args, error) {
	if len(raw) > MaxArgs {
		return nil, Refuse(CodeTooLarge, "the arguments are %d bytes; the limit is %d", len(raw), MaxArgs)
	}
	var args Args
	if strings.TrimSpace(string(raw)) != "" {
		if err := json.Unmarshal(raw, &args); err != nil {
			return nil, Refuse(CodeBadArgs, "the arguments must be a JSON object: %v", err)
		}
	}
	return args, nil
}

// ParsePairs reads words of the form KEY=VALUE. Every value stays text, which
// [Spec.Check] turns into the type that the command wants.
func ParsePairs(words []string) (Args, error) {
	args := Args{}
	for _, word := range words {
		key, value, found := strings.Cut(word, "=")
		if !found || key == "" {
			return nil, Refuse(CodeBadArgs, "%.80q is not of the form KEY=VALUE", word)
		}
		if _, twice := args[key]; twice {
			return nil, Refuse(CodeBadArgs, "%.80s was given twice", key)
		}
		args[key] = value
	}
	return args, nil
}

// Check validates args and returns them in their one canonical form. Command
// lines, config files and small models all write numbers as text and fold the
// case of names, so it first repairs what can mean only one thing.
func (s *Spec) Check(args Args) (Args, error) {
	resolved, err := s.schema()
	if err != nil {
		return nil, err
	}
	schema := resolved.Schema()
	checked := make(Args, len(args))
	for given, value := range args {
		name, property := findProperty(schema, given)
		if _, twice := checked[name]; twice {
			return nil, Refuse(CodeBadArgs, "%s was given %s twice", s.Name, name)
		}
		switch {
		case value == nil:
			continue
		case property != nil:
			if value, err = coerce(property, value); err != nil {
				return nil, Refuse(CodeBadArgs, "%s: %s: %v", s.Name, name, err)
			}
		case schema.AdditionalProperties != nil && schema.AdditionalProperties.Not != nil:
			return nil, Refuse(CodeBadArgs, "%s has no argument %.40q; it takes %s", s.Name, given, s.Usage())
		}
		checked[name] = value
	}
	for _, name := range schema.Required {
		if _, ok := checked[name]; !ok {
			return nil, Refuse(CodeBadArgs, "%s needs the argument %q; it takes %s", s.Name, name, s.Usage())
		}
	}
	if err := resolved.Validate(map[string]any(checked)); err != nil {
		cause := strings.NewReplacer("validating root: ", "", "validating /properties/", "").Replace(err.Error())
		return nil, Refuse(CodeBadArgs, "%s: %.300s; it takes %s", s.Name, cause, s.Usage())
	}
	return checked, nil
}

func findProperty(schema *jsonschema.Schema, given string) (string, *jsonschema.Schema) {
	if property, ok := schema.Properties[given]; ok {
		return given, property
	}
	for name, property := range schema.Properties {
		if strings.EqualFold(name, given) {
			return name, property
		}
	}
	return given, nil
}

func coerce(property *jsonschema.Schema, value any) (any, error) {
	switch property.Format {
	case formatLevel:
		level, err := ParseLevel(fmt.Sprint(value))
		return float64(level), err
	case formatDuration:
		_, err := ParseDuration(fmt.Sprint(value))
		return fmt.Sprint(value), err
	}
	text, isText := value.(string)
	want := typeOf(property)
	if !isText || want == "string" || want == "" {
		return value, nil
	}
	var parsed any
	isJSON := json.Unmarshal([]byte(text), &parsed) == nil
	if _, isList := parsed.([]any); want == "array" && !isList {
		return []any{text}, nil
	}
	if isJSON {
		return parsed, nil
	}
	return value, nil
}

// typeOf names a property's type, passing over the null that marks it optional.
func typeOf(property *jsonschema.Schema) string {
	for _, name := range property.Types {
		if name != "null" {
			return name
		}
	}
	return property.Type
}

// Param is one argument of a command, as help texts show it.
type Param struct {
	Name, Type, About string
	Required          bool
}

// Params lists the command's arguments, required ones first.
func (s *Spec) Params() []Param {
	resolved, err := s.schema()
	if err != nil {
		return nil
	}
	schema := resolved.Schema()
	var required, optional []Param
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		property := schema.Properties[name]
		param := Param{Name: name, Type: typeOf(property), About: property.Description}
		if property.Format == formatDuration || property.Format == formatFile {
			param.Type = property.Format
		}
		if param.Required = slices.Contains(schema.Required, name); param.Required {
			required = append(required, param)
		} else {
			optional = append(optional, param)
		}
	}
	return append(required, optional...)
}

// Usage is the arguments on one line, such as "{value: number, for?: duration}".
func (s *Spec) Usage() string {
	var parts []string
	for _, param := range s.Params() {
		if param.Name, param.Type = plain(param.Name), plain(param.Type); !param.Required {
			param.Name += "?"
		}
		parts = append(parts, param.Name+": "+param.Type)
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// plain quotes a word from a node's schema that could pass for more than a word.
func plain(word string) string {
	if word == "" || CheckName("", word) == nil {
		return word
	}
	return fmt.Sprintf("%.64q", word)
}

// Files lists the blobs among checked arguments.
func (s *Spec) Files(args Args) ([]Blob, error) {
	resolved, err := s.schema()
	if err != nil {
		return nil, err
	}
	var files []Blob
	for name, value := range args {
		if property := resolved.Schema().Properties[name]; property == nil || property.Format != formatFile {
			continue
		}
		var blob Blob
		raw, _ := json.Marshal(value)
		if err := json.Unmarshal(raw, &blob); err != nil {
			return nil, Refuse(CodeBadArgs, "%s: %s is not a file: %v", s.Name, name, err)
		}
		files = append(files, blob)
	}
	return files, nil
}
