package reflexes

import (
	"strings"
	"testing"

	"tendril/nodeproto"
)

func TestEveryFormOfFileKeepsItsLines(t *testing.T) {
	// In each, the key "when" is on line 3.
	for name, text := range map[string]string{
		"one":       "# hot\nid: hot\nwhen: a.value > 1\n",
		"list":      "- id: cold\n- id: hot\n  when: a.value > 1\n",
		"document":  "\ufeff---\r\n  - id: hot\r\n    when: a.value > 1\r\n",
		"old Mac":   "# hot\r- id: hot\r  when: a.value > 1\r",
		"block":     "labels: [a]\nreflexes:\n  - {id: hot, when: a.value > 1}\n",
		"JSON":      "{\n\"id\": \"hot\",\n\"when\": \"a.value > 1\"\n}",
		"JSON list": "[\n{\"id\": \"hot\",\n\"when\": \"a.value > 1\"}\n]",
	} {
		file, err := ParseFile("r.yaml", []byte(text))
		if err != nil || file.Reflexes[len(file.Reflexes)-1].When != "a.value > 1" {
			t.Errorf("%s: %+v, %v", name, file, err)
			continue
		}
		if got := file.Locate(Outcome{ID: "hot", Key: "when", Error: nodeproto.Refuse(nodeproto.CodeBadArgs, "when: no")}); !strings.HasPrefix(got, "r.yaml:3: ") {
			t.Errorf("%s: a refusal is placed as %q", name, got)
		}
		if _, err := ParseFile("r.yaml", []byte(strings.Replace(text, "when", "wen", 1))); err == nil || !strings.HasPrefix(err.Error(), "r.yaml:3: ") {
			t.Errorf("%s: a typo is placed as %v", name, err)
		}
	}
}

func TestBadFiles(t *testing.T) {
	for text, want := range map[string]string{
		"": "holds no reflex", "[]": "holds no reflex", "reflexes:\n": "holds no reflex", "hello": "key: value",
		"- id: a\n- id: a\n": `r.yaml:2: reflexes[1].id: another reflex has the id "a"`,
	} {
		if _, err := ParseFile("r.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}
