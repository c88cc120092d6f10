// Package quote takes sentences out of what someone said, whole and word for word.
package quote

import (
	"regexp"
	"strings"

	"tendril/internal/lazy"
)

// Max is the size of the longest quotation, in bytes.
const Max = 1000

var (
	// A lone line break ends no sentence, or the items of a list would lose the "never" above them.
	sentenceEnd = lazy.Regexp(`[.!?]["')”’]*\s+|[。！？]+|\n\s*\n`)
	lineEnd     = lazy.Regexp(`[.!?]["')”’]*\s+|[。！？]+|\n`)
	forbidding  = lazy.Regexp(`(?i)\b(never|always|do not|don['’]?t|must not|mustn['’]t|until i|unless i|only (if|when|after)|(ask|check with|confirm with) me|` +
		`before (you|acting)|without (asking|my))\b|不要|不得|不准|不许|禁止|切勿|请勿|务必|必须|ないで`)
	fromSpeaker = lazy.Regexp(`(?i)\b(i|we) (never|always|do not|don['’]?t)\b`)
)

// Around returns the sentences of text in which words stand. They are taken whole,
// so that "do not delete" cannot be quoted as "delete". Case and spacing may differ.
func Around(text, words string) (sentences string, found bool) {
	fields := strings.Fields(strings.Trim(words, "\"'“”‘’.!。！ \n"))
	if len(fields) == 0 || len(words) > Max {
		return "", false
	}
	for i, field := range fields {
		fields[i] = regexp.QuoteMeta(strings.ToValidUTF8(field, ""))
	}
	at := regexp.MustCompile(`(?i)` + strings.Join(fields, `\s+`)).FindStringIndex(text)
	if at == nil {
		return "", false
	}
	return widen(text, at[0], at[1])
}

// Cautions returns the sentences of text that read like a ban or a standing order.
func Cautions(text string) (sentences []string) {
	const most = 16
	for _, at := range forbidding().FindAllStringIndex(text, most) {
		sentence, ok := widen(text, at[0], at[1])
		repeated := len(sentences) > 0 && sentences[len(sentences)-1] == sentence
		// "I don't know" orders nothing.
		if ok && !repeated && forbidding().MatchString(fromSpeaker().ReplaceAllString(sentence, "")) {
			sentences = append(sentences, sentence)
		}
	}
	return sentences
}

func widen(text string, from, to int) (sentences string, fits bool) {
	near := max(from-2*Max, 0)
	text, from, to = text[near:min(to+2*Max, len(text))], from-near, to-near
	for _, boundary := range []*regexp.Regexp{sentenceEnd(), lineEnd()} {
		start, end := 0, len(text)
		for _, at := range boundary.FindAllStringIndex(text, -1) {
			if at[1] <= from {
				start = at[1]
			} else if at[1] >= to {
				end = at[1]
				break
			}
		}
		if sentences = strings.TrimSpace(text[start:end]); len(sentences) <= Max {
			return sentences, true
		}
	}
	return "", false
}
