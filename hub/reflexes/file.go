package reflexes

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tendril/internal/config"
	"tendril/nodeproto"
)

// File is reflexes as a person wrote them: one, a list, or the "reflexes" block
// of an edge.yaml, in YAML or JSON.
type File struct {
	Reflexes []nodeproto.ReflexSpec
	entries  []config.Section
	// added matches the line numbers in an error, if a line was added above them.
	added *regexp.Regexp
}

// ParseFile reads text as the content of a file called name.
func ParseFile(name string, text []byte) (*File, error) {
	f := &File{}
	root, err := config.Parse(name, f.keyed(name, text), config.Env{})
	if err != nil {
		return nil, f.renumber(err)
	}
	var keys map[string]config.Section
	if err := root.Decode(&keys); err != nil {
		return nil, err
	}
	if _, named := keys["reflexes"]; named || root.Key("reflexes").IsSet() {
		err = root.Key("reflexes").Decode(&f.entries)
	} else if len(keys) > 0 {
		f.entries = []config.Section{root}
	}
	if err == nil && len(f.entries) == 0 {
		err = fmt.Errorf("%s holds no reflex", name)
	}
	f.Reflexes = make([]nodeproto.ReflexSpec, len(f.entries))
	for i, entry := range f.entries {
		problem := entry.Decode(&f.Reflexes[i])
		if id := f.Reflexes[i].ID; problem == nil && id != "" && f.index(id) < i {
			problem = entry.Key("id").Errorf("another reflex has the id %q", id)
		}
		err = errors.Join(err, problem)
	}
	return f, f.renumber(err)
}

// keyed makes a bare list the value of "reflexes", since a config is always a mapping.
func (f *File) keyed(name string, text []byte) []byte {
	var document yaml.Node
	plain, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil || len(text) > config.MaxSize || yaml.Unmarshal(plain, &document) != nil ||
		len(document.Content) == 0 || document.Content[0].Kind != yaml.SequenceNode {
		return text // whatever is wrong with it, package config says it best
	}
	list, key := document.Content[0], "reflexes: "
	if list.Style != yaml.FlowStyle {
		key, f.added = "reflexes:\n", regexp.MustCompile(`(`+regexp.QuoteMeta(name)+`:|\bline )(\d+)`)
	}
	lines := slices.Collect(strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(plain))))
	return []byte(strings.Join(slices.Insert(lines, min(list.Line-1, len(lines)), key), ""))
}

func (f *File) renumber(err error) error {
	if err == nil || f.added == nil {
		return err
	}
	return errors.New(f.added.ReplaceAllStringFunc(err.Error(), func(place string) string {
		parts := f.added.FindStringSubmatch(place)
		line, _ := strconv.Atoi(parts[2])
		return parts[1] + strconv.Itoa(line-1)
	}))
}

func (f *File) index(id string) int {
	return slices.IndexFunc(f.Reflexes, func(spec nodeproto.ReflexSpec) bool { return spec.ID == id })
}

// Locate returns a failed outcome's message, after the place in the file if the fault is there.
func (f *File) Locate(o Outcome) string {
	i := f.index(o.ID)
	if i < 0 || !o.Mistaken() {
		return o.Error.Message
	}
	entry, message := f.entries[i], o.Error.Message
	if o.Key != "" {
		entry, message = entry.Key(o.Key), strings.TrimPrefix(message, o.Key+": ")
	}
	return f.renumber(entry.Errorf("%s", message)).Error()
}
