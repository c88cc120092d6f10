package redact

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"tendril/internal/lazy"
)

var (
	login = lazy.Regexp(`://[^\s/"]+@`)
	// pastHost takes in the path and the query, which in a webhook are the secret.
	pastHost = lazy.Regexp(`(://[^\s/?#"]+[/?#])[^\s"]+`)
)

// Logins masks the user and the password in URLs, however plain they are.
func Logins(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	return login().ReplaceAllLiteralString(text, "://"+Mask+"@")
}

// ForStrangers is for text that is to leave the owner's hands. Of a URL only the host stays.
func (r *Redactor) ForStrangers(text string) string {
	if text = Logins(r.Text(text)); strings.Contains(text, "://") {
		text = pastHost().ReplaceAllString(text, "${1}"+Mask)
	}
	return text
}

// opaque are the keys under which a secret can have any name, or none.
var opaque = []string{"env", "headers", "args", "command", "argv", "body", "topic"}

// Outline returns a YAML file as a stranger may see it: without comments, secrets of any
// length, or the values that are handed to other programs.
func (r *Redactor) Outline(path string) string {
	text, unread := os.ReadFile(path)
	root, err := parse(text)
	if errors.Is(unread, fs.ErrNotExist) || unread == nil && err == nil && root.IsZero() {
		return ""
	} else if unread == nil && err == nil {
		r.mask(root, secretsIn(root, "", false), false)
		if text, err := yaml.Marshal(root); err == nil {
			return string(text)
		}
	}
	return "# Left out: the file cannot be read as YAML, so its secrets cannot be found.\n"
}

func (r *Redactor) mask(n *yaml.Node, secrets []Secret, all bool) {
	n.HeadComment, n.LineComment, n.FootComment = "", "", ""
	for i, child := range n.Content {
		switch {
		case n.Kind != yaml.MappingNode:
			r.mask(child, secrets, all)
		case i%2 == 0:
			r.mask(child, nil, false)
		default:
			key := strings.ToLower(n.Content[i-1].Value)
			r.mask(child, secrets, all || secretName(key) || slices.Contains(opaque, key))
		}
	}
	if n.Kind != yaml.ScalarNode || variable().ReplaceAllLiteralString(n.Value, "") == "" {
		return
	}
	shown := r.ForStrangers(n.Value)
	if all || slices.ContainsFunc(secrets, func(s Secret) bool { return s.Line == n.Line && strings.Contains(shown, s.Value) }) {
		shown = Mask
	}
	if shown != n.Value {
		n.SetString(shown)
	}
}
