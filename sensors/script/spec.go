package script

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"tendril/nodeproto"
)

const (
	maxArguments = 32
	maxText      = 4096 // characters in one argument
	// transferTime is what a call has for its files, on top of the program's timeout.
	transferTime = 2 * time.Minute
)

// declaration is the config's "command".
type declaration struct {
	Name    string         `json:"name"`
	Summary string         `json:"summary"`
	Tier    nodeproto.Tier `json:"tier"`
	Changes *bool          `json:"changes"`
	Args    []argument     `json:"args"`
	// Result is text or json.
	Result string `json:"result"`
	// Output names the file that the program leaves for the caller.
	Output    string `json:"output"`
	MediaType string `json:"mediaType"`
}

type argument struct {
	Name      string   `json:"name"`
	Type      string   `json:"type"`
	About     string   `json:"about"`
	Optional  bool     `json:"optional"`
	Default   *string  `json:"default"`
	Choices   []string `json:"choices"`
	Pattern   string   `json:"pattern"`
	Min       *float64 `json:"min"`
	Max       *float64 `json:"max"`
	Flag      string   `json:"flag"`
	Extension string   `json:"extension"`
}

// free is true if the caller, not the owner, chooses the letters.
func (a argument) free() bool { return cmp.Or(a.Type, "text") == "text" && len(a.Choices) == 0 }

// omissible is true if a call can leave the argument with no word at all.
func (a argument) omissible() bool { return a.Optional && a.Default == nil }

func (d *declaration) spec(timeout time.Duration) (*nodeproto.Spec, error) {
	switch err := checkName(d.Name); {
	case err != nil:
		return nil, err
	case d.Summary == "":
		return nil, errors.New("the command needs a summary, by which people and models know what it does")
	case len(d.Args) > maxArguments:
		return nil, fmt.Errorf("a command has %d arguments at most", maxArguments)
	case d.Result != "" && d.Result != "text" && d.Result != "json":
		return nil, fmt.Errorf("the result %.20q is not text or json", d.Result)
	case d.Output != "" && (!filepath.IsLocal(d.Output) || filepath.Base(d.Output) != d.Output):
		return nil, errors.New("the output is a file's name with no folder, such as plot.png")
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal(nodeproto.SensorRead.Args, &schema); err != nil { // which takes a device and nothing else
		return nil, err
	}
	taken := []string{"device", outputName}
	for _, a := range d.Args {
		property, err := a.schema()
		if slices.Contains(taken, strings.ToLower(a.Name)) {
			err = errors.New("the name is taken")
		}
		if err != nil {
			return nil, fmt.Errorf("the argument %.64q: %w", a.Name, err)
		}
		schema.Properties[a.Name], taken = property, append(taken, strings.ToLower(a.Name))
		if !a.Optional && a.Default == nil && a.Flag == "" {
			schema.Required = append(schema.Required, a.Name)
		}
	}
	args, err := json.Marshal(&schema)
	return &nodeproto.Spec{
		Name: d.Name, Summary: d.Summary, Args: args, Tier: cmp.Or(d.Tier, nodeproto.Medium),
		Changes: *cmp.Or(d.Changes, new(true)), TimeoutMs: (timeout + transferTime).Milliseconds(),
	}, err
}

// checkName keeps out of the standard commands' families too, since a guard rule
// for "camera.*" was not written with a script in mind.
func checkName(name string) error {
	family := func(name string) string {
		first, _, _ := strings.Cut(strings.ToLower(name), ".")
		return first
	}
	reserved := []string{"canvas", "location"} // which other kinds of node offer
	for _, spec := range nodeproto.Standard() {
		reserved = append(reserved, family(spec.Name))
	}
	if slices.Contains(reserved, family(name)) {
		return fmt.Errorf("the name %.64q belongs with the standard commands; start it with another word, such as lab", name)
	}
	return nodeproto.CheckName("the command's name", name)
}

func (a argument) schema() (*jsonschema.Schema, error) {
	kind := cmp.Or(a.Type, "text")
	s := &jsonschema.Schema{Type: kind, Description: a.About, Pattern: a.Pattern, Minimum: a.Min, Maximum: a.Max}
	switch {
	case !slices.Contains([]string{"text", "number", "integer", "boolean", "file"}, kind):
		return nil, fmt.Errorf("the type %.20q is not text, number, integer, boolean or file", kind)
	case a.Name == "" || placeholder().FindString("{"+a.Name+"}") != "{"+a.Name+"}" || strings.Contains(a.Name, "{"):
		return nil, errors.New("a name is a letter and then letters, digits or underscores")
	case kind != "text" && (a.Pattern != "" || len(a.Choices) > 0):
		return nil, errors.New("choices and pattern are for text")
	case kind != "number" && kind != "integer" && (a.Min != nil || a.Max != nil):
		return nil, errors.New("min and max are for numbers")
	case kind != "boolean" && a.Flag != "":
		return nil, errors.New("flag is for booleans")
	case kind != "file" && a.Extension != "" || strings.ContainsAny(a.Extension, `/\`):
		return nil, errors.New("extension is for files, as in .wav")
	case kind == "file" && a.Default != nil:
		return nil, errors.New("a file has no default")
	case kind == "file":
		s.Type, s.Format, s.Required = "object", "file", []string{"sha256", "size"}
	case a.free():
		s.Type, s.MaxLength = "string", new(maxText)
	case kind == "text":
		s.Type = "string"
		for _, choice := range a.Choices {
			s.Enum = append(s.Enum, choice)
		}
	}
	if a.Pattern != "" {
		s.Pattern = "^(?:" + a.Pattern + ")$" // JSON Schema would settle for a part of the text
	}
	if a.Default != nil {
		if s.Default = json.RawMessage(*a.Default); kind == "text" || !json.Valid(s.Default) {
			s.Default, _ = json.Marshal(*a.Default) // a string cannot fail
		}
	}
	_, err := s.CloneSchemas().Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	return s, err
}
