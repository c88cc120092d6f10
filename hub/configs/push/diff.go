package push

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"tendril/internal/lazy"
	"tendril/internal/redact"
)

// Change is one setting that differs. A side is empty if the setting is absent there, and has no secrets.
type Change struct {
	// Setting is as in "devices[pump].maxOn".
	Setting string `json:"setting"`
	From    string `json:"from,omitempty"`
	To      string `json:"to,omitempty"`
}

// maxSettings bounds a file whose aliases multiply, or hold themselves.
const maxSettings, maxDepth = 200_000, 50

// setting is a value of a config, as it is compared and as it is shown.
type setting struct{ path, value, shown string }

// difference compares settings, and not how they are laid out.
func difference(before, after string) (changes []Change) {
	old, err := flatten(before)
	if err != nil {
		changes = append(changes, Change{Setting: "(the file)", From: "not valid YAML"})
	}
	was := map[string]setting{}
	for _, s := range old {
		was[strings.ToLower(s.path)] = s
	}
	fresh, _ := flatten(after) // it has been parsed before
	for _, s := range fresh {
		key := strings.ToLower(s.path)
		if earlier, had := was[key]; !had || earlier.value != s.value {
			changes = append(changes, Change{s.path, earlier.shown, s.shown})
		}
		delete(was, key)
	}
	for _, s := range old {
		if _, gone := was[strings.ToLower(s.path)]; gone {
			changes = append(changes, Change{Setting: s.path, From: s.shown})
		}
	}
	return changes
}

func flatten(text string) ([]setting, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil || len(document.Content) == 0 {
		return nil, err
	}
	f := flattener{secrets: secretsOf(text), seen: map[string]bool{}}
	f.walk(document.Content[0], "", "", 0)
	return f.settings, nil
}

type flattener struct {
	secrets  []redact.Secret
	settings []setting
	seen     map[string]bool
	visits   int
}

func (f *flattener) walk(node *yaml.Node, path, key string, depth int) {
	if f.visits++; f.visits > maxSettings || depth > maxDepth {
		return
	}
	switch node.Kind {
	case yaml.AliasNode:
		f.walk(node.Alias, path, key, depth+1)
	case yaml.MappingNode:
		var merged []*yaml.Node
		for pair := range slices.Chunk(node.Content, 2) {
			if pair[0].Tag != "!!merge" {
				f.walk(pair[1], strings.TrimPrefix(path+"."+pair[0].Value, "."), pair[0].Value, depth+1)
			} else if merged = pair[1].Content; pair[1].Kind != yaml.SequenceNode {
				merged = pair[1:]
			}
		}
		for _, source := range merged {
			f.walk(source, path, key, depth+1)
		}
	case yaml.SequenceNode:
		f.walkList(node, path, key, depth)
	default:
		if node.Tag != "!!null" {
			f.add(setting{path, node.Value, f.show(node, key)})
		}
	}
}

// walkList takes a list of words as one value, and names other items by their id if they have one.
func (f *flattener) walkList(list *yaml.Node, path, key string, depth int) {
	if slices.ContainsFunc(list.Content, func(item *yaml.Node) bool { return item.Kind != yaml.ScalarNode }) {
		for i, item := range list.Content {
			var named struct{ ID string }
			_ = item.Decode(&named) // then it has none
			f.walk(item, fmt.Sprintf("%s[%s]", path, cmp.Or(named.ID, strconv.Itoa(i))), key, depth+1)
		}
		return
	}
	var values, shown []string
	for _, item := range list.Content {
		values, shown = append(values, item.Value), append(shown, f.show(item, key))
	}
	if values != nil {
		f.add(setting{path, strings.Join(values, "\x00"), "[" + strings.Join(shown, ", ") + "]"})
	}
}

// add keeps the first value for a path, since what "<<" merges in yields.
func (f *flattener) add(s setting) {
	if key := strings.ToLower(s.path); !f.seen[key] {
		f.seen[key], f.settings = true, append(f.settings, s)
	}
}

func (f *flattener) show(scalar *yaml.Node, key string) string {
	text := scalar.Value
	for _, secret := range f.secrets {
		if here := secret.Line == scalar.Line; here && secret.Key == key && !strings.Contains(scalar.Value, secret.Value) {
			return redact.Mask // it is encoded, as in a URL
		} else if here || redact.Distinct(secret.Value) {
			text = strings.ReplaceAll(text, secret.Value, redact.Mask)
		}
	}
	if text = redact.Default.Text(text); text == "" || strings.ContainsAny(text, "\n\t") || text != strings.TrimSpace(text) {
		return strconv.Quote(text)
	}
	return text
}

var reference = lazy.Regexp(`\$\{\w+\}`)

// secretsOf finds what a config itself holds of secrets. Its variables are the device's, and
// not this machine's, so they are read as digits, which fit anywhere in a URL.
func secretsOf(config string) (secrets []redact.Secret) {
	const unknown = "90817263"
	for _, secret := range redact.InYAML([]byte(reference().ReplaceAllString(config, unknown))) {
		for part := range strings.SplitSeq(secret.Value, unknown) {
			if secret.Value = part; part != "" {
				secrets = append(secrets, secret)
			}
		}
	}
	return secrets
}

// hide takes the secrets of a config out of what a node has said of it.
func hide(message, config string) string {
	for _, secret := range secretsOf(config) {
		message = strings.ReplaceAll(message, secret.Value, redact.Mask)
	}
	return redact.Default.Text(message)
}
