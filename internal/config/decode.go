package config

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"tendril/internal/lazy"
	"tendril/internal/suggest"
	"tendril/nodeproto"
)

// Decode fills targets from the section, leaving what the file does not set as
// it is. Several structs may share one section; a key that none of them
// declares is an error.
func (s Section) Decode(targets ...any) error {
	if len(targets) == 1 {
		return s.decode(reflect.ValueOf(targets[0]).Elem())
	}
	structs := make([]reflect.Value, len(targets))
	for i, target := range targets {
		structs[i] = reflect.ValueOf(target).Elem()
	}
	return s.decodeStructs(structs...)
}

func (s Section) decode(into reflect.Value) error {
	if section, ok := reflect.TypeAssert[*Section](into.Addr()); ok {
		*section = s
		return nil
	}
	if s.value == nil {
		return s.checkBlank(into.Type())
	}
	if _, isText := reflect.TypeAssert[encoding.TextUnmarshaler](into.Addr()); isText {
		return s.decodeScalar(into)
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return s.decode(into.Elem())
	case reflect.Struct:
		return s.decodeStructs(into)
	case reflect.Slice:
		return s.decodeList(into)
	case reflect.Map:
		return s.decodeMap(into)
	case reflect.Interface:
		return s.decodeAny(into)
	default:
		return s.decodeScalar(into)
	}
}

// checkBlank refuses a key that is written with nothing after it, as in "maxOn:",
// unless it stands for a list or a group of settings, which may be empty.
func (s Section) checkBlank(wanted reflect.Type) error {
	if wanted.Kind() == reflect.Pointer {
		wanted = wanted.Elem()
	}
	mayBeEmpty := slices.Contains([]reflect.Kind{reflect.Struct, reflect.Slice, reflect.Map}, wanted.Kind())
	if mayBeEmpty || s.file == nil || !s.file.places[s.path].blank {
		return nil
	}
	return s.Errorf("there is no value; give one, or remove the key")
}

func (s Section) fields() (map[string]any, error) {
	fields, ok := s.value.(map[string]any)
	if !ok && s.value != nil {
		return nil, s.Errorf(`expected settings of the form "key: value"`)
	}
	return fields, nil
}

// spelling is the section's own key as its author wrote it.
func (s Section) spelling(folded string) string {
	if at, ok := s.file.places[s.path]; ok && len(at.path) == len(s.path) {
		return at.path[len(at.path)-len(folded):]
	}
	return folded
}

func (s Section) decodeStructs(structs ...reflect.Value) error {
	given, err := s.fields()
	if err != nil {
		return err
	}
	var names []string
	declared := map[string]reflect.Value{}
	for _, target := range structs {
		for _, field := range reflect.VisibleFields(target.Type()) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
				names = append(names, name)
				declared[strings.ToLower(name)] = target.FieldByIndex(field.Index)
			}
		}
	}
	var problems []error
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if field, ok := declared[key]; ok {
			problems = append(problems, s.Key(key).decode(field))
			continue
		}
		hint := ""
		if nearest, likely := suggest.Nearest(key, names); likely {
			hint = fmt.Sprintf("; did you mean %q?", nearest)
		} else if nearest != "" {
			hint = fmt.Sprintf("; the nearest is %q (known here: %s)", nearest, strings.Join(names, ", "))
		}
		problems = append(problems, s.Key(key).Errorf("unknown key %q%s", s.Key(key).spelling(key), hint))
	}
	return errors.Join(problems...)
}

func (s Section) decodeList(into reflect.Value) error {
	count := 1
	if items, ok := s.value.([]any); ok {
		count = len(items)
	}
	into.Set(reflect.MakeSlice(into.Type(), count, count))
	problems := make([]error, count)
	for i := range count {
		problems[i] = s.Index(i).decode(into.Index(i))
	}
	return errors.Join(problems...)
}

func (s Section) decodeMap(into reflect.Value) error {
	given, err := s.fields()
	if err != nil {
		return err
	}
	into.Set(reflect.MakeMap(into.Type()))
	for key := range given {
		value := reflect.New(into.Type().Elem()).Elem()
		if err := s.Key(key).decode(value); err != nil {
			return err
		}
		into.SetMapIndex(reflect.ValueOf(s.Key(key).spelling(key)), value)
	}
	return nil
}

// decodeAny produces the types that encoding/json would.
func (s Section) decodeAny(into reflect.Value) error {
	var like any
	switch s.value.(type) {
	case map[string]any:
		like = map[string]any{}
	case []any:
		like = []any{}
	case bool:
		like = false
	case int, int64, uint64, float64:
		like = 0.0
	default:
		like = ""
	}
	value := reflect.New(reflect.TypeOf(like)).Elem()
	err := s.decode(value)
	into.Set(value)
	return err
}

func (s Section) decodeScalar(into reflect.Value) error {
	text, err := s.text()
	if err == nil {
		err = parseInto(into, text)
	}
	return s.Wrap(err)
}

// Reference matches "${NAME}", and "$${NAME}", which stands for that very text.
var Reference = lazy.Regexp(`\$?\$\{[A-Za-z_][A-Za-z0-9_]*\}`)

// LacksVariable reports whether anything in the section names a variable that is not set.
func (s Section) LacksVariable() bool {
	return slices.ContainsFunc(Reference().FindAllString(fmt.Sprint(s.value), -1), func(ref string) bool {
		return !strings.HasPrefix(ref, "$$") && os.Getenv(ref[2:len(ref)-1]) == ""
	})
}

func (s Section) text() (string, error) {
	switch value := s.value.(type) {
	case map[string]any, []any:
		return "", errors.New("expected a single value")
	case string:
		var err error
		return Reference().ReplaceAllStringFunc(value, func(ref string) string {
			if strings.HasPrefix(ref, "$$") {
				return ref[1:]
			}
			name := ref[2 : len(ref)-1]
			if os.Getenv(name) == "" && (s.file.spared == nil || !s.file.spared(s.path)) {
				err = fmt.Errorf("the environment variable %s is not set", name)
			}
			return cmp.Or(os.Getenv(name), ref)
		}), err
	default:
		if literal := s.file.places[s.path].literal; literal != "" {
			return literal, nil
		}
		return fmt.Sprint(value), nil
	}
}

func parseInto(into reflect.Value, text string) (err error) {
	switch target := into.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	case *time.Duration:
		*target, err = nodeproto.ParseDuration(text)
		return err
	case *nodeproto.Level:
		*target, err = nodeproto.ParseLevel(text)
		return err
	case *bool:
		level, err := nodeproto.ParseLevel(text)
		if *target = level == 1; err != nil || level != 0 && level != 1 {
			return fmt.Errorf("%.40q is not true or false", text)
		}
		return nil
	}
	if into.Kind() == reflect.String {
		into.SetString(text)
		return nil
	}
	number, err := parseNumber(text)
	switch {
	case err != nil:
		return err
	case into.CanFloat():
		into.SetFloat(number)
	case into.CanInt() && number == float64(int64(number)) && !into.OverflowInt(int64(number)):
		into.SetInt(int64(number))
	default:
		return fmt.Errorf("%.40q is not a whole number in range", text)
	}
	return nil
}

// parseNumber reads decimals and 0x hex. Unlike YAML it reads 010 as ten.
func parseNumber(text string) (float64, error) {
	text = strings.TrimSpace(text)
	if hex, ok := strings.CutPrefix(text, "0x"); ok {
		if n, err := strconv.ParseInt(hex, 16, 64); err == nil {
			return float64(n), nil
		}
	}
	n, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0, fmt.Errorf("%.40q is not a number; write it as in 1500 or 0.25", text)
	}
	return n, nil
}
