package redact

import (
	"net/url"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"tendril/internal/bom"
	"tendril/internal/disk"
	"tendril/internal/lazy"
)

// Secret is one that a config file holds or refers to.
type Secret struct {
	// Key and Line say where.
	Key   string
	Line  int
	Value string
	// Literal is true if the file itself holds it, and no variable.
	Literal bool
}

var variable = lazy.Regexp(`\$?\$\{\w+\}`)

// secretName reports whether a key, a header or a variable is named as secrets are.
func secretName(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{
		"token", "secret", "password", "passwd", "passphrase", "_pass", "apikey", "_key", "-key", "encryptkey", "accesskey", "secretkey",
		"credential", "credentials", "authorization", "cookie",
	}, func(end string) bool { return strings.HasSuffix(name, end) }) || name == "key" || name == "keys"
}

// isPath tells where a secret is kept from the secret itself.
func isPath(value string) bool {
	if strings.HasPrefix(value, "/") {
		_, err := os.Stat(value)
		return err == nil
	}
	return strings.HasPrefix(value, "~/") || strings.HasPrefix(value, "./") || strings.HasSuffix(value, ".pem") || strings.HasSuffix(value, ".key")
}

// InEnvironment returns the values of the variables that are named as secrets are.
func InEnvironment() (values []string) {
	for _, pair := range os.Environ() {
		if name, value, _ := strings.Cut(pair, "="); secretName(name) && !isPath(value) {
			values = append(values, value)
		}
	}
	return values
}

// InConfig finds the secrets in a YAML file by the names of their keys, so it needs
// to know no section. A file that cannot be read has none: loading it says why.
func InConfig(path string) []Secret {
	text, _ := disk.ReadFile(path, disk.MaxText)
	return InYAML(text)
}

// InYAML is [InConfig] for a file's content.
func InYAML(text []byte) []Secret {
	root, _ := parse(text)
	return secretsIn(root, "", false)
}

// LearnAround learns the secrets in a config file and in the environment.
func (r *Redactor) LearnAround(config string) {
	values := InEnvironment()
	for _, secret := range InConfig(config) {
		values = append(values, secret.Value)
	}
	r.Learn(values...)
}

func parse(text []byte) (*yaml.Node, error) {
	var root yaml.Node
	return &root, yaml.Unmarshal(bom.Decode(text), &root)
}

func secretsIn(n *yaml.Node, key string, secret bool) (found []Secret) {
	switch n.Kind {
	case yaml.AliasNode:
		if n.Alias.Kind == yaml.ScalarNode {
			return secretsIn(n.Alias, key, secret)
		}
	case yaml.ScalarNode:
		return secretsOf(n, key, secret)
	case yaml.MappingNode:
		// In {name: API_KEY, value: ...} it is the name that tells, and any header's variable is a secret.
		named := false
		for pair := range slices.Chunk(n.Content, 2) {
			named = named || strings.EqualFold(pair[0].Value, "name") && secretName(pair[1].Value)
		}
		for pair := range slices.Chunk(n.Content, 2) {
			name := pair[0].Value
			header := strings.EqualFold(key, "headers") && strings.Contains(pair[1].Value, "${")
			pressed := strings.EqualFold(key, "args") && name == "key" // a command's, as on a keyboard
			found = append(found, secretsIn(pair[1], name, secretName(name) && !pressed || strings.EqualFold(name, "value") && (named || header))...)
		}
	default:
		before := ""
		for _, item := range n.Content {
			name, value, isSetting := setting(key, before, item.Value)
			if before = item.Value; isSetting && item.Kind == yaml.ScalarNode {
				header := strings.EqualFold(key, "headers") && strings.Contains(value, "${")
				found = append(found, secretsOf(&yaml.Node{Line: item.Line, Value: strings.TrimSpace(value)}, name, secretName(name) || header)...)
			} else {
				found = append(found, secretsIn(item, key, secret)...)
			}
		}
	}
	return found
}

// setting splits an item of the list under key, if it is written as "Name: value" among
// headers, as NAME=VALUE in an environment, or as a program's option or the word after one.
func setting(key, before, item string) (name, value string, ok bool) {
	switch key = strings.ToLower(key); {
	case key == "headers":
		return strings.Cut(item, ":")
	case key == "env" || key == "args" && strings.HasPrefix(item, "--"):
		return strings.Cut(item, "=")
	}
	return before, item, key == "args" && strings.HasPrefix(before, "--") && !strings.Contains(before, "=")
}

func secretsOf(n *yaml.Node, key string, secret bool) (found []Secret) {
	literal := true
	add := func(value string) {
		if value != "" && !isPath(value) {
			found = append(found, Secret{Key: key, Line: n.Line, Value: value, Literal: literal})
		}
	}
	value := variable().ReplaceAllStringFunc(n.Value, func(ref string) string {
		if strings.HasPrefix(ref, "$$") {
			return ref[1:]
		}
		name := ref[2 : len(ref)-1]
		if literal = false; secret || secretName(name) || strings.Contains(name, "WEBHOOK") {
			add(os.Getenv(name))
		}
		return os.Getenv(name)
	})
	if secret && literal && n.Tag != "!!null" && n.Tag != "!!bool" {
		add(strings.TrimPrefix(strings.TrimPrefix(value, "Bearer "), "Basic "))
	} else if address, err := url.Parse(value); err == nil && address.Host != "" {
		password, _ := address.User.Password()
		add(password)
		for name, values := range address.Query() {
			if secretName(name) {
				add(values[0])
			}
		}
	}
	return found
}
