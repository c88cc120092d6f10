package script

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"tendril/internal/lazy"
	"tendril/nodeproto"
)

// outputName is the placeholder for the path of the file that goes to the caller.
const outputName = "output"

// placeholder matches {name}, and {{name}}, which stands for "{name}" itself.
var placeholder = lazy.Regexp(`\{\{[A-Za-z]\w*\}\}|\{[A-Za-z]\w*\}`)

// placeholders lists the names in word.
func placeholders(word string) (names []string) {
	for _, match := range placeholder().FindAllString(word, -1) {
		if match[1] != '{' {
			names = append(names, match[1:len(match)-1])
		}
	}
	return names
}

func (d *declaration) argument(name string) (argument, bool) {
	i := slices.IndexFunc(d.Args, func(a argument) bool { return a.Name == name })
	if i < 0 {
		return argument{Type: "file"}, name == outputName && d.Output != ""
	}
	return d.Args[i], true
}

// checkArgv refuses a line in which a caller could choose more than values.
func (d *declaration) checkArgv(argv []string) error {
	var used []string
	for i, word := range argv {
		for _, name := range placeholders(word) {
			lead, _, _ := strings.Cut(word, "{"+name+"}")
			switch a, known := d.argument(name); {
			case !known:
				return fmt.Errorf("run has {%s}, which is not an argument; write {{%[1]s}} for the text itself", name)
			case i == 0:
				return errors.New("the program itself cannot be an argument")
			case a.free() && (lead == "-" || lead == "--"):
				return fmt.Errorf("in %q a caller would choose the option; give %s choices", word, name)
			case a.free() && isCode(argv[:i]):
				return fmt.Errorf("{%s} would be run as code; pass it as a word of its own, after the code", name)
			case a.omissible() && a.Flag == "" && !strings.HasPrefix(word, "-") && i < len(argv)-1:
				return fmt.Errorf("leaving out %s would shift the words after it; give it a default, or write it as in --%[1]s={%[1]s}", name)
			}
			used = append(used, name)
		}
	}
	for _, a := range d.Args {
		if !slices.Contains(used, a.Name) {
			return fmt.Errorf("run lacks {%s}", a.Name)
		}
	}
	return nil
}

// isCode recognises the common ways to say that the next word is a program's text.
func isCode(before []string) bool {
	interpreter := regexp.MustCompile(`^(|ba|da|z|k|a)sh$|^(python[\d.]*|perl|ruby|node)$`)
	return regexp.MustCompile(`^-[a-z]*[ce]$`).MatchString(before[len(before)-1]) &&
		slices.ContainsFunc(before, func(word string) bool { return interpreter.MatchString(filepath.Base(word)) })
}

// fill puts values into argv, in one pass and never splitting a word. A word is
// left out if a value in it is missing.
func (d *declaration) fill(argv []string, values map[string]string) (filled []string, _ error) {
	for i, template := range argv {
		complete, free := true, false
		for _, name := range placeholders(template) {
			a, _ := d.argument(name)
			_, given := values[name]
			complete, free = complete && given, free || a.free()
		}
		word := placeholder().ReplaceAllStringFunc(template, func(match string) string {
			inner := match[1 : len(match)-1]
			if inner[0] == '{' {
				return inner
			}
			return values[inner]
		})
		// Many programs take @FILE for more options.
		option := word != "" && (word[0] == '-' || word[0] == '@') && word[0] != template[0]
		switch {
		case !complete:
		case strings.Contains(word, "\x00"):
			return nil, nodeproto.Refuse(nodeproto.CodeBadArgs, "an argument cannot hold a NUL character")
		case free && option && (word[0] == '@' || !slices.Contains(argv[:i], "--")):
			return nil, nodeproto.Refuse(nodeproto.CodeBadArgs, "%.40q starts with %q, so the program could take it for an option", word, word[:1])
		default:
			filled = append(filled, word)
		}
	}
	return filled, nil
}
