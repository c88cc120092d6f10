package textcall_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"tendril/internal/llm"
	"tendril/internal/llm/textcall"
)

// typist is a model that writes its reply in pieces of a given size.
type typist struct {
	llm.Model
	reply llm.Reply
	size  int
	done  bool
}

func (m *typist) Chat(_ context.Context, _ llm.Request, stream func(llm.Delta)) (llm.Reply, error) {
	for piece := range slices.Chunk([]byte(m.reply.Text), m.size) {
		stream(llm.Delta{Text: string(piece)})
	}
	m.done = true
	return m.reply, nil
}

// sift returns the wrapped reply's text, the part that was streamed while the model still wrote, and its calls.
func sift(t *testing.T, said llm.Reply, size int) (text, live, calls string) {
	t.Helper()
	model := &typist{reply: said, size: size}
	var streamed strings.Builder
	reply, err := textcall.Wrap(model).Chat(t.Context(), llm.Request{Tools: []llm.Tool{{Name: "fan"}}}, func(d llm.Delta) {
		if streamed.WriteString(d.Text); !model.done {
			live = streamed.String()
		}
	})
	if err != nil {
		return "", "", err.Error()
	}
	if streamed.String() != reply.Text {
		t.Errorf("streamed %q but returned %q", &streamed, reply.Text)
	}
	var list strings.Builder
	for _, call := range reply.Calls {
		fmt.Fprintf(&list, "%s(%s)", call.Name, call.Args)
	}
	return reply.Text, live, list.String()
}

const (
	call   = `{"name": "fan", "arguments": {"on": "}"}}`
	called = `fan({"on": "}"})`
	fence  = "```"
)

var withCalls = []struct{ said, text, calls string }{
	{call, "", called},
	{"\n " + call + "}\n", "", called},
	{fence + "json\n" + call + "\n" + fence, "", called},
	{fence + "\n" + call + "\n" + call + "\n" + fence + "\nDone.", "Done.", called + called},
	{"<tool_call>\n" + call + "\n</tool_call>\n<tool_call>" + call, "", called + called},
	{fence + "xml\n<tool_call>" + call + "</tool_call>\n" + fence, "", called},
	{"<tool_call>" + call + `">` + "</tool_call></tool_call>", "", called},
	{"[TOOL_CALLS] [" + call + ", " + call + "]", "", called + called},
	{"Sure: " + call + " There.", "Sure: There.", called},
	{fence + "sh\nls\n" + fence + "\n" + call, fence + "sh\nls\n" + fence, called},
	{`{"a": 1} ` + call, `{"a": 1}`, called},
	{`<|python_tag|>{"type": "function", "name": "fan", "parameters": {}}`, "", "fan({})"},
	{`{"arguments": {"x": 1}, "name": "fan"}`, "", `fan({"x": 1})`},
	{`{"name": "fan", "why": "hot", "arguments": null}`, "", "fan({})"},
	{`{"tool_calls": [{"id": "1", "function": {"name": "fan", "arguments": "{\"x\": 1}"}}]}`, "", `fan({"x": 1})`},
	{`{"name": "exec", "arguments": {"command": "ls"}}`, "", `exec({"command": "ls"})`},
	{`<tool_call>{"name": "fan"}</tool_call>`, "", "fan({})"},
	{`{"arguments": {"x": "` + strings.Repeat("y", 5000) + `"}, "name": "fan"}`, "", `fan({"x": "` + strings.Repeat("y", 5000) + `"})`},
	{`{"name": "fan", "arguments": {"on": tr`, "", `fan(unreadable call: {"name": "fan", "arguments": {"on": tr)`},
	{`<tool_call>{'name': 'fan'</tool_call>Done.`, "Done.", `fan(unreadable call: {'name': 'fan')`},
	{strings.Repeat(call, 200), "", "the reply is too long"},
}

var withoutCalls = []string{
	"Use {braces}, [links](x), a < b, `code` and <tool_call> tags.",
	`{"name": "Ada", "age": 36, "bio": "unfinished`,
	`{"name": "fan", "speed": 3}`,
	`{"name": "sum", "parameters": ["a", "b"]}`,
	`{"name": "sum", "description": "adds", "parameters": {"type": "object"}}`,
	`[{"name": "Ada"}, {"name": "Bob"}]`,
	`{"example": ` + call + `}`,
	fence + "json\n{\"temperature\": 21}\n" + fence + "\nThat is all.",
	fence + "python\nx = " + call + "\n" + fence + "\nThat is all.",
}

func TestWrittenCallsBecomeCalls(t *testing.T) {
	for _, c := range withCalls {
		for _, size := range []int{1, 3, 7, len(c.said)} {
			if text, _, calls := sift(t, llm.Reply{Text: c.said}, size); strings.TrimRight(text, " \n") != c.text || calls != c.calls {
				t.Errorf("%q in pieces of %d:\ngot  %q and %s\nwant %q and %s", c.said, size, text, calls, c.text, c.calls)
			}
		}
	}
}

func TestEverythingElseStreams(t *testing.T) {
	for _, said := range withoutCalls {
		for _, size := range []int{1, 3, 7, len(said)} {
			if _, live, calls := sift(t, llm.Reply{Text: said}, size); live != said || calls != "" {
				t.Errorf("%q in pieces of %d: streamed %q in time, called %q", said, size, live, calls)
			}
		}
	}
}

func TestCallGivenBothWaysIsMadeOnce(t *testing.T) {
	said := llm.Reply{Text: call, Calls: []llm.ToolCall{{ID: "1", Name: "fan", Args: `{"on":"}"}`}}}
	if text, _, calls := sift(t, said, 5); text != "" || calls != `fan({"on":"}"})` {
		t.Errorf("got %q and %s", text, calls)
	}
}

func FuzzPiecesDoNotMatter(f *testing.F) {
	for _, c := range withCalls {
		f.Add(c.said)
	}
	for _, said := range withoutCalls {
		f.Add(said)
	}
	f.Fuzz(func(t *testing.T, said string) {
		text, _, calls := sift(t, llm.Reply{Text: said}, 1)
		wholeText, _, wholeCalls := sift(t, llm.Reply{Text: said}, len(said)+1)
		if calls != wholeCalls || strings.TrimSpace(text) != strings.TrimSpace(wholeText) || (calls == "" && text != said) {
			t.Errorf("byte by byte: %q and %s\nwhole: %q and %s", text, calls, wholeText, wholeCalls)
		}
	})
}
