package suite

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"tendril/internal/bom"
	"tendril/internal/config"
	"tendril/internal/suggest"
)

func escaped(ref string) bool { return strings.HasPrefix(ref, "$$") }

// parseApartFromEnvironment escapes each reference before package config would look
// it up: a suite is read on the hub too, whose environment holds secrets.
func parseApartFromEnvironment(name string, file []byte) (config.Section, error) {
	text := []byte(config.Reference().ReplaceAllString(bom.Decode(string(file)), "$$$0"))
	root, err := config.Parse(name, text, config.Env{})
	if err != nil {
		return root, err
	}
	var values any
	if err := yaml.Unmarshal(text, &values); err != nil {
		return root, fmt.Errorf("%s: %w", name, err)
	}
	for _, ref := range config.Reference().FindAllString(fmt.Sprint(values), -1) {
		if !escaped(ref) {
			return root, fmt.Errorf("%s: write %s plainly, without YAML's escapes", name, ref)
		}
	}
	return root, nil
}

type variable struct {
	Name  string         `json:"name"`
	Value config.Section `json:"value"`
}

func (p *parser) declare(root config.Section, declared []variable, pairs []string) {
	given := map[string]string{}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if given[name] = value; !ok {
			p.refuse(root, "the variable %.40q is not given as NAME=VALUE", pair)
		}
	}
	p.variables = map[string]string{}
	for i, v := range declared {
		at, ref := root.Key("variables").Index(i), "${"+v.Name+"}"
		value, isGiven := given[v.Name]
		switch _, twice := p.variables[v.Name]; {
		case config.Reference().FindString(ref) != ref:
			p.refuse(at, "a variable needs a name of letters, digits and underscores")
		case twice:
			p.refuse(at, "%s is declared twice", v.Name)
		case !isGiven && !v.Value.IsSet():
			p.refuse(at, "%s has no value; give one with --var %[1]s=VALUE", v.Name)
		case !isGiven:
			value = p.text(v.Value)
		}
		p.variables[v.Name] = value
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		p.lookUp(root, name)
	}
}

func (p *parser) lookUp(at config.Section, name string) string {
	value, known := p.variables[name]
	if !known {
		p.refuse(at, "%.40q is not among the suite's variables%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(p.variables))))
	}
	return value
}

// text reads a single value and fills in its variables.
func (p *parser) text(at config.Section) (text string) {
	p.note(at.Decode(&text))
	return p.fill(at, text).(string)
}

// fill replaces the references in each text that value holds.
func (p *parser) fill(at config.Section, value any) any {
	switch value := value.(type) {
	case string:
		return config.Reference().ReplaceAllStringFunc(value, func(ref string) string {
			if escaped(ref) {
				return ref[1:]
			}
			return p.lookUp(at, ref[2:len(ref)-1])
		})
	case []any:
		for i, item := range value {
			value[i] = p.fill(at, item)
		}
	case map[string]any:
		for key, item := range value {
			value[key] = p.fill(at, item)
		}
	}
	return value
}
