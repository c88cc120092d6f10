package markup

import (
	"strings"

	"tendril/internal/lazy"
)

// spacer has no width. It parts characters that would mean something side by side.
const spacer = "\u200b"

var (
	htmlEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

	// An e-mail address and a path in a web address are no mentions.
	mention = lazy.Regexp(`(^|[^a-zA-Z0-9/])(@+)\b`)
	// Discord and Feishu mention with tags: <@123>, <@&123>, <at id=all>.
	tag   = lazy.Regexp(`(?i)<(@|at\s)`)
	crowd = lazy.Regexp(`(?i)@(everyone|here|(?:channel|all|room)\b)`)

	// Web addresses and snake_case come first in each of these, to be left alone.
	markdownSigns = lazy.Regexp(`https?://[^\s<>*~|\[\]\\` + "`" + `]+|[\pL\pN]+(?:_[\pL\pN]+)+|(?m:^ *[#>=+-])|&#?\w+;|[\\*_~|\[\]<` + "`]")
	chatSigns     = lazy.Regexp(`https?://[^\s*` + "`" + `]+|[\pL\pN]+(?:_[\pL\pN]+)+|[*_~` + "`]")
)

// hush keeps words from mentioning anyone.
func hush(words string) string {
	if !strings.Contains(words, "@") {
		return words
	}
	return mention().ReplaceAllString(words, "${1}${2}"+spacer)
}

// hushCrowds goes over a whole message, code too, where most mentions are inert but
// some platforms still look for these.
func hushCrowds(d Dialect, message string) string {
	if !d.isHTML() && d != Slack && strings.Contains(message, "<") {
		message = tag().ReplaceAllString(message, "<"+spacer+"${1}")
	}
	if strings.Contains(message, "@") {
		message = crowd().ReplaceAllString(message, "@"+spacer+"${1}")
	}
	return message
}

func (d Dialect) escape(text string) string {
	switch d {
	case TelegramHTML:
		return htmlEscaper.Replace(text)
	case MatrixHTML:
		return strings.ReplaceAll(htmlEscaper.Replace(text), "\n", "<br>")
	case Markdown, Discord:
		return markdownSigns().ReplaceAllStringFunc(text, func(found string) string {
			if sign := strings.TrimLeft(found, " "); len(sign) == 1 || sign[0] == '&' && d == Markdown {
				return found[:len(found)-len(sign)] + `\` + sign
			}
			return found
		})
	case Slack:
		return htmlEscaper.Replace(WhatsApp.escape(text))
	case WhatsApp:
		// These have no escapes, but a mark counts only at the edge of a word.
		return chatSigns().ReplaceAllStringFunc(text, func(found string) string {
			if len(found) == 1 {
				return spacer + found + spacer
			}
			return found
		})
	}
	return text
}

func (d Dialect) escapeCode(text string) string {
	if d.isHTML() || d == Slack {
		text = htmlEscaper.Replace(text)
	}
	for d.ticks() && strings.Contains(text, "```") {
		text = strings.ReplaceAll(text, "```", "``"+spacer+"`")
	}
	return text
}
