package redact

import (
	"regexp"
	"strings"
	"sync"

	"tendril/internal/lazy"
)

// minKey is the length of the shortest first word of any shape. Words that long
// are rare, so the pattern is seldom run.
const minKey = 20

// maxKey is how far past its first word a key is looked for.
const maxKey = 8 << 10

// keyShape knows keys by their issuers' prefixes. Mere randomness would take in hashes and ids.
var keyShape = lazy.Regexp(`^(?:` + strings.Join([]string{
	`tdl_[A-Z2-7]{26}`, // Tendril
	`sk-(?:proj|svcacct|admin|ant|or)-[\w-]{32,}|sk-[A-Za-z0-9]{32,}`, // OpenAI, Anthropic, OpenRouter
	`gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{60,}|glpat-[\w-]{20,}`,
	`xox[abeprs]-\d[A-Za-z0-9-]{20,}|xapp-\d-[A-Za-z0-9-]{20,}`, // Slack
	`(?:AKIA|ASIA)[A-Z2-7]{16}\b`,                               // AWS
	`AIza[\w-]{35}`,                                             // Google
	`[sr]k_live_[A-Za-z0-9]{20,}`,                               // Stripe
	`(?:hf_|gsk_|npm_|xai-)[A-Za-z0-9]{34,}`,
	`eyJ[\w-]{16,}\.eyJ[\w-]{8,}\.[\w-]{16,}`, // a signed JSON Web Token
}, "|") + `)`)

// privateKey needs a body, so that code which only names the header stays as it is.
var privateKey = sync.OnceValue(func() *regexp.Regexp {
	const gap = `(?:\s|\\[nr])`
	return regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY-----(?:` + gap + `+[A-Za-z0-9+/=]{40,})+` +
		`(?:` + gap + `+[A-Za-z0-9+/=]*` + gap + `*-----END [A-Z ]*PRIVATE KEY-----)?`)
})

var inWord = func() (table [256]bool) {
	for _, c := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-" {
		table[c] = true
	}
	return table
}()

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// keys masks what has the shape of a well-known key.
func keys(text string) string {
	if strings.Contains(text, "PRIVATE KEY-----") {
		text = privateKey().ReplaceAllLiteralString(text, Mask)
	}
	e := editor{text: text}
	// Any long word holds one of these probes, so most of the text is never looked at.
	for probe := minKey - 1; probe < len(text); probe += minKey {
		start, end := probe+1, probe
		for start > e.done && inWord[text[start-1]] {
			start--
		}
		for end < len(text) && inWord[text[end]] {
			end++
		}
		if end-start >= minKey {
			start = afterEscape(text, start)
			if length := keyAt(text, start, end); length > 0 {
				e.replace(start, start+length, Mask)
				end = max(end, e.done)
			}
		}
		probe = end
	}
	return e.String()
}

// afterEscape passes over the letter of a \n or \t, as JSON and quoted text have them.
func afterEscape(text string, start int) int {
	if start > 0 && text[start-1] == '\\' && strings.IndexByte("nrt", text[start]) >= 0 {
		return start + 1
	}
	return start
}

// keyAt measures the key, if any, whose first word is text[start:end].
func keyAt(text string, start, end int) int {
	// A Telegram bot's token is its id, a colon, and this.
	if end-start == 35 && strings.HasPrefix(text[start:], "AA") && start > 1 && text[start-1] == ':' && isDigit(text[start-2]) {
		return 35
	}
	// The pattern's cost grows with the text that it is given, even where it fails at once.
	for end < len(text) && end-start < maxKey && (inWord[text[end]] || text[end] == '.') {
		end++
	}
	return len(keyShape().FindString(text[start:end]))
}
