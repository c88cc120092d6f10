package redact

import (
	"slices"
	"strings"

	"tendril/internal/lazy"
)

var (
	// A colon after the domain is a path for Git or scp, and "@2x.png" is a picture.
	mailDomain = lazy.Regexp(`^@(?:[A-Za-z0-9-]+\.)+([A-Za-z]{2,24})\b(:[\w~/])?`)
	// A phone number has a country code or North America's grouping: bare digits may be anything.
	phoneShape = lazy.Regexp(`^(?:\+[1-9](?:[ -]?\(?\d\)?){7,14}|\([2-9]\d\d\) ?[2-9]\d\d-\d{4}|[2-9]\d\d-[2-9]\d\d-\d{4})\b`)
	cardShape  = lazy.Regexp(`^(?:(?:4\d{3}|5[1-5]\d\d|2[2-7]\d\d|35\d\d|6[0245]\d\d)(?:\d{12}|(?: \d{4}){3}|(?:-\d{4}){3})|3[47]\d\d[ -]?\d{6}[ -]?\d{5})\b`)
)

var fileEndings = []string{"png", "jpg", "jpeg", "gif", "svg", "webp", "service"}

// Personal masks mail addresses, phone numbers and the numbers of payment cards.
func Personal(text string) string {
	e := editor{text: text}
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '@':
			e.mail(i)
		case (c == '+' || c == '(' || isDigit(c)) && beginsWord(text, i):
			e.number(i)
		}
		i = max(i, e.done-1)
	}
	return e.String()
}

func beginsWord(text string, i int) bool {
	return i == 0 || !inWord[text[i-1]] && text[i-1] != '.' || afterEscape(text, i-1) == i
}

func (e *editor) mail(at int) {
	const longestDomain = 256
	start := at
	for start > e.done && (inWord[e.text[start-1]] || strings.IndexByte(".+%", e.text[start-1]) >= 0) {
		start--
	}
	if start = afterEscape(e.text, start); start == at {
		return
	}
	match := mailDomain().FindStringSubmatch(e.text[at:min(at+longestDomain, len(e.text))])
	if match != nil && match[2] == "" && !slices.Contains(fileEndings, match[1]) {
		e.replace(start, at+len(match[0]), "[email]")
	}
}

func (e *editor) number(start int) {
	const shortest, longest = 9, 64
	rest := e.text[start:]
	if len(rest) < shortest || strings.Trim(rest[:shortest], "0123456789+-() ") != "" {
		return
	}
	rest = rest[:min(len(rest), longest)]
	found, mask := phoneShape().FindString(rest), "[phone]"
	if card := cardShape().FindString(rest); card != "" && luhn(card) {
		found, mask = card, "[card]"
	}
	after := rest[len(found):]
	if fraction := len(after) > 1 && after[0] == '.' && isDigit(after[1]); found != "" && !fraction {
		e.replace(start, start+len(found), mask)
	}
}

// luhn checks a card number's last digit.
func luhn(number string) bool {
	sum, double := 0, false
	for i := len(number) - 1; i >= 0; i-- {
		if isDigit(number[i]) {
			digit := int(number[i] - '0')
			if double {
				digit = 2*digit%10 + 2*digit/10
			}
			sum, double = sum+digit, !double
		}
	}
	return sum%10 == 0
}
