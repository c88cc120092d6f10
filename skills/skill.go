// Package skills reads skills: folders with a SKILL.md, which is front matter and
// then instructions in Markdown. It finds them, and says what each needs.
package skills

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"unicode"

	"tendril/internal/bom"
	"tendril/internal/clip"
)

// File is what makes a folder a skill, in any case.
const File = "SKILL.md"

// Limits on one skill, in bytes.
const (
	MaxFile        = 256_000
	maxName        = 128
	maxDescription = 8 << 10
)

// Skill is what a SKILL.md says of itself. Its instructions stay on disk.
type Skill struct {
	Name        string
	Description string
	Homepage    string
	// Key is another name under which the config may know it.
	Key   string
	Needs Needs
	// PrimaryEnv is the variable that takes its API key.
	PrimaryEnv string
	// Model is the one that it would like to be run by.
	Model string
	// NoCommand keeps it from people, and NoModel from the model.
	NoCommand, NoModel bool
	// Tool, if set, is what its command calls, with no model.
	Tool string

	// Root is where it was found, and Path its file there, with forward slashes.
	Root *Root
	Path string
	// Fault is why it cannot be used at all.
	Fault string
	// Warning is about a part of the file that was ignored.
	Warning string
}

// Parse reads the content of a SKILL.md in a folder of this name.
func Parse(folder string, data []byte) Skill {
	text := bom.Text(data)
	front, _ := split(text)
	skill := Skill{
		Name:        cmp.Or(strings.Join(strings.Fields(front.text("name")), " "), folder),
		Description: front.text("description"),
		Homepage:    front.text("homepage"),
		Model:       front.text("model"),
		NoCommand:   isNo(front.text("user-invocable")),
		NoModel:     isYes(front.text("disable-model-invocation")),
	}
	if strings.EqualFold(front.text("command-dispatch"), "tool") {
		if skill.Tool = front.text("command-tool"); skill.Tool == "" {
			skill.Warning = "command-dispatch is ignored, because there is no command-tool"
		}
	}
	if err := skill.readMetadata(front["metadata"]); err != nil {
		skill.Warning = fmt.Sprintf("its metadata has a mistake, so not all that it needs is checked: %v", err)
	}
	skill.Description = clip.To(skill.Description, maxDescription)
	switch {
	case strings.TrimSpace(text) == "":
		skill.Fault = "the file is empty"
	case front == nil && strings.ContainsRune(text, 0):
		skill.Fault = "the file is not text; save it as UTF-8"
	case front == nil:
		skill.Fault = `no description: the file has no front matter between lines of "---"`
	case skill.Description == "":
		skill.Fault = "no description in the front matter"
	case len(skill.Name) > maxName || strings.ContainsFunc(skill.Name, unicode.IsControl):
		skill.Fault = fmt.Sprintf("the name must be text of %d bytes at most", maxName)
	default:
		return skill
	}
	if len(skill.Name) > maxName {
		skill.Name = folder
	}
	skill.Description = ""
	return skill
}

func isYes(word string) bool { return oneOf(word, "true", "yes", "on", "1") }
func isNo(word string) bool  { return oneOf(word, "false", "no", "off", "0") }

func oneOf(word string, choices ...string) bool {
	for _, choice := range choices {
		if strings.EqualFold(word, choice) {
			return true
		}
	}
	return false
}

// Dir is the skill's folder. A bundled skill has none.
func (s Skill) Dir() string { return s.Root.locate(path.Dir(s.Path)) }

// Location is its file, for people.
func (s Skill) Location() string { return cmp.Or(s.Root.locate(s.Path), s.Root.Source) }

// Body reads its instructions as they are now, with its folder for {baseDir}.
func (s Skill) Body() (string, error) {
	files, done, err := s.Root.Open()
	if err != nil {
		return "", err
	}
	defer done()
	data, err := readFile(files, s.Path)
	_, body := split(bom.Text(data))
	return strings.ReplaceAll(strings.TrimSpace(body), "{baseDir}", cmp.Or(s.Dir(), "{baseDir}")), err
}

func readFile(files fs.FS, name string) ([]byte, error) {
	f, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a plain file")
	case info.Size() > MaxFile:
		return nil, fmt.Errorf("it is %d bytes; the limit is %d", info.Size(), MaxFile)
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(f, data)
	return data, err
}

// Slug reduces a name to lower-case letters and digits, with joint between its words.
func Slug(name, joint string) string {
	apart := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), apart), joint)
}
