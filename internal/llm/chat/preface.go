package chat

import "strings"

const thinkOpen, thinkClose = "<think>", "</think>"

// maxIndent is how many spaces may come before the opening tag.
const maxIndent = 64

// preface drops the thinking that opens a reply, for servers that leave it in the text.
type preface struct {
	thinking bool
	over     bool
	held     string // might be the start of a tag
}

// skip returns the part of text that belongs to the answer.
func (p *preface) skip(text string) string {
	if p.over {
		return text
	}
	text, p.held = p.held+text, ""
	if p.thinking {
		_, after, closed := strings.Cut(text, thinkClose)
		if !closed {
			p.held = text[max(0, len(text)-len(thinkClose)):]
			return ""
		}
		text, p.thinking = after, false
	}
	text = strings.TrimLeft(text, "\r\n")
	start := strings.TrimLeft(text, " ")
	if thought, opened := strings.CutPrefix(start, thinkOpen); opened {
		p.thinking = true
		return p.skip(thought)
	}
	if strings.HasPrefix(thinkOpen, start) && len(text) < maxIndent {
		p.held = text
		return ""
	}
	p.over = true
	return text
}

// flush returns what was held back for a tag that never came.
func (p *preface) flush() string {
	if p.thinking {
		return ""
	}
	return p.held
}
