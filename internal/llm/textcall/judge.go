package textcall

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"tendril/internal/llm"
)

// verdict is what some text begins with.
type verdict int

const (
	inDoubt verdict = iota // too short to tell
	isProse
	isData // JSON that is not a call
	isCall
)

// opening is the markup before a call's JSON.
type opening struct {
	size           int
	fenced, tagged bool
}

// tags announce a call: Hermes' and Qwen's, Llama's, Mistral's.
var tags = []string{tagOpen, "<|python_tag|>", "[TOOL_CALLS]"}

// judge decides as early as it can whether text begins with a call.
func judge(text []byte, tools []llm.Tool) (verdict, opening) {
	var lead opening
	rest, fenced := bytes.CutPrefix(text, []byte(fence))
	if lead.fenced = fenced; fenced {
		rest = bytes.TrimLeft(bytes.TrimLeftFunc(rest, isNameRune), space) // past the language
	} else if startsLike(rest, fence) {
		return inDoubt, lead
	}
	for _, tag := range tags {
		if after, ok := bytes.CutPrefix(rest, []byte(tag)); ok {
			rest, lead.tagged = bytes.TrimLeft(after, space), true
		} else if startsLike(rest, tag) {
			return inDoubt, lead
		}
	}
	lead.size = len(text) - len(rest)

	object := bytes.TrimLeft(bytes.TrimPrefix(rest, []byte("[")), space)
	members, isObject := bytes.CutPrefix(object, []byte("{"))
	members = bytes.TrimLeft(members, space)
	switch {
	case isObject && lead.tagged:
		return isCall, lead
	case len(members) == 0:
		return inDoubt, lead
	case !isObject || members[0] != '"':
		return isProse, lead
	}
	return judgeJSON(rest, tools), lead
}

// startsLike reports whether more text could yet make text begin with marker.
func startsLike(text []byte, marker string) bool {
	return len(text) < len(marker) && marker[:len(text)] == string(text)
}

// judgeJSON reads keys until it has met a name and arguments, or a key that a
// call would not have. It does not need the JSON to be whole.
func judgeJSON(text []byte, tools []llm.Tool) verdict {
	var name string
	var args []byte // from their first byte on
	offered := func() bool {
		return slices.ContainsFunc(tools, func(t llm.Tool) bool { return t.Name == name })
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	skip := func() error { return decoder.Decode(new(json.RawMessage)) }
	for {
		token, err := decoder.Token()
		switch token {
		case nil, json.Delim('['), json.Delim('{'), "function", "tool_calls": // an error, or a call's envelope
		case json.Delim(']'), json.Delim('}'):
			return isData
		case "name":
			err = decoder.Decode(&name)
		case "arguments", "parameters":
			if value, ok := bytes.CutPrefix(bytes.TrimLeft(text[decoder.InputOffset():], space), []byte(":")); ok {
				args = bytes.TrimLeft(value, space)
			}
			err = skip()
		case "type", "id":
			err = skip()
		default:
			if !offered() {
				return isData
			}
			err = skip()
		}
		objectArgs := bytes.HasPrefix(args, []byte("{")) || bytes.HasPrefix(args, []byte(`"{`))
		switch {
		case len(args) > 0 && offered(), objectArgs && isName(name):
			return isCall
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return inDoubt
		case err != nil:
			return isData
		}
	}
}

func isName(s string) bool { return s != "" && strings.TrimFunc(s, isNameRune) == "" }

func isNameRune(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '-' || r == '.'
}
