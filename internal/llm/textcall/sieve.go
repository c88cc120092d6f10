package textcall

import (
	"bytes"

	"tendril/internal/llm"
	"tendril/internal/llm/chat"
)

const (
	fence    = "```"
	tagOpen  = "<tool_call>"
	tagClose = "</tool_call>"
	space    = " \t\r\n"

	// maxDoubt is how much undecided text is judged afresh as each piece comes.
	// Beyond it the text waits for the reply's end, which keeps the work linear.
	maxDoubt = 1024
)

// sieve parts streamed text into prose and calls. Prose passes at once, except
// while it could still be the start of a call. From the first call on,
// everything waits for the end of the reply.
type sieve struct {
	tools []llm.Tool

	pending []byte
	waiting bool    // for the end of the reply
	data    nesting // open inside ordinary JSON, where nothing is a call
	code    bool    // inside an ordinary code block, likewise
	fenced  bool    // inside a code block that began with a call

	prose []byte
	sent  int // how much of prose has been handed out
	calls []llm.ToolCall
}

// write takes the next piece of text and returns what may be shown now.
func (s *sieve) write(text string) string {
	s.pending = append(s.pending, text...)
	for !s.waiting && len(s.pending) > 0 {
		if !s.step(false) {
			break
		}
	}
	if s.sent == 0 && len(s.prose) < maxDoubt && len(bytes.TrimLeft(s.prose, space)) == 0 {
		return "" // may be only the lead-in to a call
	}
	return s.unsent()
}

// close settles what was held back, and returns the rest of the prose.
func (s *sieve) close() string {
	for len(s.pending) > 0 && len(s.calls) <= chat.MaxCalls {
		s.step(true)
	}
	if len(s.calls) > 0 {
		s.prose = s.prose[:max(s.sent, len(bytes.TrimRight(s.prose, space)))]
	}
	return s.unsent()
}

func (s *sieve) unsent() string {
	text := string(s.prose[s.sent:])
	s.sent = len(s.prose)
	return text
}

// step settles the start of pending, or reports that it needs more text first.
func (s *sieve) step(final bool) bool {
	if s.data.open() {
		s.pass(s.data.advance(s.pending))
		return true
	}
	if next := bytes.IndexAny(s.pending, "`<[{"); next != 0 {
		if next < 0 {
			next = len(s.pending)
		}
		s.pass(next)
		return true
	}
	kind, lead := isProse, opening{}
	if !s.code {
		kind, lead = judge(s.pending, s.tools)
	} else if startsLike(s.pending, fence) {
		kind = inDoubt
	}
	switch {
	case kind == isCall && final:
		s.takeCalls(lead)
	case !final && (kind == isCall || kind == inDoubt):
		s.waiting = kind == isCall || len(s.pending) > maxDoubt
		return false
	case bytes.HasPrefix(s.pending, []byte(fence)):
		s.code, s.fenced = !s.code && !s.fenced, false
		s.pass(len(fence))
	case kind == isData && lead.size == 0:
		s.pass(s.data.advance(s.pending))
	default:
		s.pass(1)
	}
	return true
}

func (s *sieve) pass(n int) {
	s.prose, s.pending = append(s.prose, s.pending[:n]...), s.pending[n:]
}

// takeCalls consumes the JSON that follows lead, and whatever closes it.
func (s *sieve) takeCalls(lead opening) {
	s.fenced = s.fenced || lead.fenced
	text := s.pending[lead.size:]
	var value nesting
	end := value.advance(text)
	if value.open() { // the model lost count of its brackets, or was cut off
		for _, closer := range []string{tagClose, fence} {
			if i := bytes.Index(text[:end], []byte(closer)); i >= 0 {
				end = i
			}
		}
	}
	s.calls = append(s.calls, parse(text[:end])...)
	s.pending = bytes.TrimLeft(text[end:], space+"}],;")
	if debris, _, closed := bytes.Cut(s.pending, []byte(tagClose)); closed && lead.tagged && !bytes.Contains(debris, []byte("{")) {
		s.pending = s.pending[len(debris):]
	}
	for bytes.HasPrefix(s.pending, []byte(tagClose)) {
		s.drop(tagClose)
	}
	s.fenced = s.fenced && !s.drop(fence)
}

func (s *sieve) drop(closer string) (found bool) {
	s.pending, found = bytes.CutPrefix(s.pending, []byte(closer))
	s.pending = bytes.TrimLeft(s.pending, space)
	return found
}

// nesting follows the brackets of one JSON value, valid or not, across pieces of text.
type nesting struct {
	depth           int
	quoted, escaped bool
}

func (n *nesting) open() bool { return n.depth > 0 }

// advance returns how much of text belongs to the value.
func (n *nesting) advance(text []byte) int {
	for i, c := range text {
		switch {
		case n.escaped:
			n.escaped = false
		case n.quoted:
			n.quoted, n.escaped = c != '"', c == '\\'
		case c == '"':
			n.quoted = true
		case c == '{' || c == '[':
			n.depth++
		case c == '}' || c == ']':
			if n.depth--; n.depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}
