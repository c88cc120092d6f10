package skills

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"tendril/internal/bom"
)

func TestDescriptionsAsPeopleWriteThem(t *testing.T) {
	for written, want := range map[string]string{
		"Use when: (1) it rains, (2) not":       "Use when: (1) it rains, (2) not",
		"`@scope/pkg` does things":              "`@scope/pkg` does things",
		"[Beta] Sorts mail":                     "[Beta] Sorts mail",
		"{name} is replaced":                    "{name} is replaced",
		"*Bold* & brave":                        "*Bold* & brave",
		"Posts to #general in C#":               "Posts to #general in C#",
		"Sorts mail # a comment":                "Sorts mail",
		`"Sorts: mail" # a comment`:             "Sorts: mail",
		`"Say \"hi\" \u00e9"`:                   `Say "hi" é`,
		`"Say "hi" to all"`:                     `Say "hi" to all`,
		`"Hi" is what it says`:                  `"Hi" is what it says`,
		`"Reads C:\Users\me"`:                   `Reads C:\Users\me`,
		`"Smiles \ud83d\ude00"`:                 "Smiles 😀",
		strings.Repeat("x", 9000):               strings.Repeat("x", maxDescription-len("…")) + "…",
		`'It''s fine'`:                          "It's fine",
		`'It's fine'`:                           "It's fine",
		`"Never closed`:                         "Never closed",
		"\"One\nNote: two\"":                    "One Note: two",
		"1.10":                                  "1.10",
		"\n  One\n  two: three":                 "One two: three",
		"One\nand two\nhttps://example.com":     "One and two https://example.com",
		"\n  \"Quoted\n  below\"":               "Quoted below",
		">\n  One\n  two\n\n  three":            "One two\nthree",
		">-\n\tOne\n\ttwo":                      "One two",
		"|\n  One: # x\n    two\n  ---\n  more": "One: # x\n  two\n---\nmore",
		"|\nOne\ntwo":                           "One\ntwo",
		"| One\n  two":                          "One\ntwo",
		"\t天气：预报":                               "天气：预报",
	} {
		got := Parse("folder", []byte("---\ndescription: "+written+"\nname: n\n---\nBody"))
		if got.Description != want || got.Name != "n" || got.Fault != "" {
			t.Errorf("%q gave %q, name %q, fault %q; want %q", written, got.Description, got.Name, got.Fault, want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "---\nname: rain\ndescription: Says: rain é\n---\nBody\n\n---\nname: other\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"clean": clean, "BOM": "\uFEFF" + clean, "two BOMs": "\uFEFF\uFEFF" + clean, "UTF-16": wide,
		"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
		"blank lines": "\n \n" + clean, "comment": "<!-- a\nlicence -->\n" + clean, "title": "# Rain\n\n" + clean,
		"upload":   "--------0aa8\r\nContent-Type: text/plain\r\n\r\n" + clean,
		"in fence": "```skill\n" + clean, "no opening": clean[4:], "spaces": strings.ReplaceAll(clean, "\n", " \n"),
		"glued": "---" + clean[4:], "escaped": strings.ReplaceAll(clean, "---", `\---`), "dashes": strings.ReplaceAll(clean, "---", "—"),
		"NUL in the body": clean + "\x00", "one space off": strings.Replace(clean, "description", " description", 1),
		"comment after the name": strings.Replace(clean, "rain", "rain #draft", 1),
		"JSON":                   "---\n{\"name\": \"rain\",\n\"description\": \"Says: rain é\"}\n---\nBody",
		"no name":                "---\ndescription: Says: rain é\n---\nBody",
		"unclosed":               "---\nname: rain\ndescription: Says: rain é\n\nBody",
		"indented":               "---\n  name: rain\n  description: Says: rain é\n---\nBody",
		"odd keys":               "---\n# note\n\"Name\" :rain\nDescription：Says: rain é\n...\nBody",
		"nested":                 "---\ncron:\n  - name: x\n    description: y\nname: rain\ndescription: Says: rain é\n---\nBody",
	} {
		got := Parse("rain", []byte(text))
		_, body := split(bom.Text(text))
		if got.Name != "rain" || got.Description != "Says: rain é" || got.Fault != "" || !strings.HasPrefix(body, "Body") {
			t.Errorf("%s: got %+v with the body %q", name, got, body)
		}
	}
}

func TestFaultsSayWhy(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "empty",
		"# Title\n\n---\n\nText\n\n---\n":   "no front matter",
		"---\nname: x\ndescription:\n---\n": "no description",
		"\x89PNG\x00":                       "not text",
		"# How\n```\n---\ndescription: example\n---\n```":         "no front matter",
		"---\ndescription: d\nname: " + strings.Repeat("x", 9000): "name must be",
	} {
		if got := Parse("f", []byte(text)); !strings.Contains(got.Fault, want) {
			t.Errorf("%.40q: the fault is %q; want %q in it", text, got.Fault, want)
		}
	}
}

func TestMetadata(t *testing.T) {
	want := Needs{OS: []string{"linux"}, Bins: []string{"a", "b"}}
	for _, written := range []string{
		`{"openclaw":{"os":["linux"],"requires":{"bins":["a","b"]}}}`,
		"\n  {\n    // why\n    clawdbot: {os: 'linux', requires: {bins: ['a', 'b',],},},\n  }",
		"{\nopenclaw: {\nname: 'x',\nos: ['linux'],\nrequires: {bins: ['a', 'b']}}\n}",
		"\n\tmoltbot:\n\t\tos: [linux]\n\t\trequires:\n\t\t\tbins: a, b",
		"\n  author: Me: myself\n  openclaw:\n    os: [linux]\n    requires:\n      bins:\n        - a\n        - name: b",
		`'{"nanobot":{"os":["linux"],"requires":{"bins":["a","b"]}}}'`,
		`{"openclaw":{"os":["linux"],"requires":{"bins":["a","b"]}}`,
		`{"openclaw":{"os":["linux"],"requires":{"bins":["a","b"]}}}}`,
		"\n  openclaw: {\n    // why\n    os: 'linux', requires: {bins: ['a', 'b']},\n  }",
		"\n  openclaw:\n    emoji: a\n    emoji: b\n    os: linux\n    requires:\n      note: x: y\n      bins:\n      - a\n      - b",
		"\n  openclaw:\n    os: linux\n    requires: {bins: [a, b]}\n    install:\n      - package: @scope/pkg",
		"\n# why\n  openclaw:\n    os: linux\n# and why\n    requires: {bins: [a, b]}",
		"\n\u00A0\u00A0openclaw:\n\u00A0 \u00A0 os: linux\n\u00A0 \u00A0 requires: {bins: [a, b]}",
		"\n  both: &both [a, b]\n  openclaw: {os: linux, requires: {bins: *both}}",
		"\n  openclaw: {os: linux, requires: {bins: [a, b]}}" + strings.Repeat("\n  a: 1", 30_000), // in no time
		`{"clawdbot":{"os":["win32"]},"openclaw":{"os":["linux"],"requires":{"bins":["a","b"]}}}`,
	} {
		got := Parse("f", []byte("---\nmetadata: "+written+"\nname: n\ndescription: a: b\n---\n"))
		if !reflect.DeepEqual(got.Needs, want) || got.Name != "n" || got.Warning != "" {
			t.Errorf("%.200q gave %+v", written, got)
		}
	}
	for written, os := range map[string][]string{`{"openclaw": [`: nil, "\n  openclaw:\n    os: linux\n    requires:\n      bins: [a": {"linux"}} {
		got := Parse("f", []byte("---\nmetadata: "+written+"\ndescription: d\n---\n"))
		if got.Fault != "" || got.Warning == "" || !reflect.DeepEqual(got.Needs, Needs{OS: os}) {
			t.Errorf("%q must load with a warning, and the gates that can be read: %+v", written, got)
		}
	}
}

func TestACommentDoesNotUndoASwitch(t *testing.T) {
	if got := Parse("f", []byte("---\ndescription: d\ndisable-model-invocation: true #by hand\n---\n")); !got.NoModel {
		t.Errorf("got %+v", got)
	}
}

func TestAgreesWithYAML(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := strings.TrimSpace(rapid.StringMatching(`[a-c]?[a-cé:#'"|>{}\[\]\\, \n-]{0,120}[a-c]`).Draw(t, "description"))
		front, _ := yaml.Marshal(map[string]string{"description": want, "name": "n"})
		if got := Parse("f", []byte("---\n"+string(front)+"---\n")); got.Description != want || got.Name != "n" {
			t.Fatalf("%s gave %q", front, got.Description)
		}
	})
}

// Where the front matter is YAML, a YAML parser is the reference; elsewhere, the line is.
func checkPublished(t *testing.T, dir string) (loaded int) {
	for _, skill := range (&Root{Base: dir}).Load(nil) {
		data, err := os.ReadFile(skill.Location())
		if err != nil {
			t.Fatal(err)
		}
		var want struct{ Description string }
		head, _, _ := strings.Cut(strings.TrimPrefix(string(data), "---\n"), "\n---")
		if yaml.Unmarshal([]byte(head), &want) != nil {
			_, rest, _ := strings.Cut("\n"+head, "\ndescription:")
			want.Description, _, _ = strings.Cut(rest, "\n")
		}
		if skill.Description != strings.TrimSpace(want.Description) || (skill.Fault == "") != (want.Description != "") || skill.Warning != "" {
			t.Errorf("%s: got %+v; want %q", skill.Path, skill, want.Description)
		} else if skill.Fault == "" {
			loaded++
		}
	}
	return loaded
}

func TestPublishedSkills(t *testing.T) {
	for _, dir := range []string{"bundled", filepath.Join("..", "..", "shared", "data", "skills")} {
		if _, err := os.Stat(dir); err == nil && checkPublished(t, dir) < 5 {
			t.Errorf("too few skills were loaded from %s", dir)
		}
	}
}
