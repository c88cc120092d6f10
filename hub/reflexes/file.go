package reflexes

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tendril/internal/config"
	"tendril/nodeproto"
)

// File is reflexes as a person wrote them: one, a list, or the "reflexes" block
// of an edge.yaml, in YAML or JSON.
type File struct {
	Reflexes []nodeproto.ReflexSpec
	entries  []config.Section
}

// ParseFile reads text as the content of a file called name.
func ParseFile(name string, text []byte) (*File, error) {
	f := &File{}
	root, err := config.ParseList(name, text, "reflexes")
	if err != nil {
		return nil, err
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
	return f, err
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
	return entry.Errorf("%s", message).Error()
}
