package template

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"tendril/internal/config"
)

func saved(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// onDevice renders a template, and reads the result as a node does.
func onDevice(t *testing.T, text, value string) (got map[string]any, err error) {
	t.Helper()
	template, err := Read(saved(t, "shed.yaml", text))
	if err != nil {
		return nil, err
	}
	rendered, err := template.Render(Node{"Shed-1", []string{"shed", "7"}}, Values{"shed-1": {"v": value}, "*": {"v": "unused", "pin": "17"}})
	if err != nil {
		return nil, err
	}
	file, err := config.Parse("edge.yaml", []byte(rendered), config.Env{})
	if err == nil {
		err = file.Decode(&got)
	}
	return got, err
}

func TestAValueStaysAValue(t *testing.T) {
	t.Setenv("PLACE", "barn")
	for _, value := range []string{
		"x\ntrust: {config: []}", "a, b: c}", "# no", "[1]", "*alias", "!tag", "'", `"`, `\n`, "null", "~", "", " padded ", "-", "---", "“curly”", "2024-01-02",
		"${PLACE}", "$${PLACE}", "{{name}}", "⟦name⟧", "温室", "<<",
	} {
		got, err := onDevice(t, "plain: {{v}}\nflow: {a: {{ V }}}\nquoted: '<{{v}}> ${PLACE}' # {{unset}}\nblock: |-\n  <{{v}}>\n", value)
		want := map[string]any{"plain": value, "flow": map[string]any{"a": value}, "quoted": "<" + value + "> barn", "block": "<" + value + ">"}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %q, %v", value, got, err)
		}
	}
}

func TestNumbersLabelsAndBraces(t *testing.T) {
	got, err := onDevice(t, "\ufeffa: {{pin}}\r\nb: '{{pin}}'\r\nc: {{labels}}\r\nd: [new, {{labels}}]\r\ne: {{name}} in {{labels}}\r\nf: '{{{{x}}'\r\n", "")
	want := map[string]any{"a": 17.0, "b": "17", "c": []any{"shed", "7"}, "d": []any{"new", "shed", "7"}, "e": "Shed-1 in shed,7", "f": "{{x}}"}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestAWrongTemplateSaysWhere(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\nb: {{pni}}": "shed.yaml:2: there is no value for {{pni}}",
		"{{pin}}: 1":       "not a key",
		"a: {{pin}":        "shed.yaml:1: {{ starts no variable",
		"a: ${{v}}":        "device's environment",
		"a: 1\na: 2":       "line 2",
		"# nothing\n":      "has no settings",
		"a: caf\xe9":       "UTF-8",
	} {
		if _, err := onDevice(t, text, "{HOME}"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v; want %q", text, err, want)
		}
	}
}

func TestValuesAsPeopleSaveThem(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("node\tpin\troom\r\na\t007\tKüche, west\r\nb\t\tx\r\n")
	want := Values{"a": {"pin": "007", "room": "Küche, west"}, "b": {"room": "x"}}
	for name, text := range map[string]string{
		"plain.csv":  "node,pin,room\na,007,\"Küche, west\"\nb,,x",
		"excel.csv":  "\ufeffsep=;\r\nSheds;;;\r\n;;;\r\nPin; Name ;Room;\r\n007;A;Küche, west;\r\n;;;\r\n;b;x\r\n",
		"wide.txt":   wide,
		"values.yml": "a: &a {pin: 007, Room: 'Küche, west'}\nb:\n  <<: *a\n  pin:\n  Room: x\n",
	} {
		if got, err := ReadValues(saved(t, name, text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %v, %v", name, got, err)
		}
	}
}

func TestAmbiguousValuesAreRefused(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"v.csv", "title\nnode,pin\na,1\nA,2\n", "line 4: a is listed twice"},
		{"v.csv", "node,limit\na,1,5\n", "line 2 has more cells"},
		{"v.csv", "node,pin,Pin\na,1,2\n", "pin is given twice"},
		{"v.csv", "node,pin\n,1\n", "names no node"},
		{"v.csv", "node,name\na,b\n", "the node's own"},
		{"v.csv", "a,1\n", "no header"},
		{"v.yaml", "a: {pins: [1, 2]}", "single value"},
		{"v.yaml", "'*': {pin: 17}\na: {pin:\u00a027}", "line 2 has a non-breaking space"},
		{"v.yaml", "a: {room: “north”}", "curly quotes"},
		{"v.yaml", "a:\n\tpin: 1", "line 2 has a tab"},
		{"v.json", "```json\n{}\n```", "Markdown"},
		{"v.yaml", "- a", "expected a node's name"},
	} {
		if _, err := ReadValues(saved(t, c.name, c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gave %v; want %q", c.text, err, c.want)
		}
	}
}
