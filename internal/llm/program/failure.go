package program

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"tendril/internal/lazy"
	"tendril/internal/llm/endpoint"
)

var errOwnTool = errors.New("the program set about using a tool of its own, and was stopped")

// causes turn the words in which programs pass on a refusal into its code.
var causes = sync.OnceValue(func() map[string]*regexp.Regexp {
	return map[string]*regexp.Regexp{
		"402": regexp.MustCompile(`(?i)daily quota|insufficient.quota`),
		"401": regexp.MustCompile(`(?i)api.key.{0,8}(not valid|invalid)|invalid.{0,8}api.key|not logged in|run /login|set an auth method|authenticat|unauthori[sz]ed`),
		"429": regexp.MustCompile(`(?i)status 429|rate.?limit|too many requests|resource.{0,10}exhausted|quota|(usage|hit your) limit`),
	}
})

var retryHint = lazy.Regexp(`(?i)(?:retry|reset) (?:after|in) ((?:[\d.]+(?:ms|[hms]))+)`)

// failed is a program's own account of why it gave no reply.
type failed struct{ refusal *endpoint.Refusal }

func (f failed) Error() string { return "the program failed: " + f.refusal.Message }
func (f failed) Unwrap() error { return f.refusal }

// failure reads text, and the server's JSON if text quotes it.
func failure(text string, codes ...string) error {
	refusal := &endpoint.Refusal{}
	if start, end := strings.Index(text, "{"), strings.LastIndex(text, "}"); start >= 0 && end > start {
		refusal = endpoint.ParseRefusal([]byte(text[start : end+1]))
	}
	refusal.Message, refusal.Codes = strings.Join(strings.Fields(text), " "), append(refusal.Codes, codes...)
	for code, wording := range causes() {
		if wording.MatchString(text) {
			refusal.Codes = append(refusal.Codes, code)
		}
	}
	if match := retryHint().FindStringSubmatch(text); match != nil {
		wait, _ := time.ParseDuration(match[1])
		refusal.After = min(wait, endpoint.MaxWait)
	}
	return failed{refusal}
}

const maxStderr = 4 << 10

// complaints keeps the end of a program's stderr, and stops the program when it starts retrying.
type complaints struct {
	retrying string
	stop     func()

	tail, cause string
}

func (c *complaints) Write(p []byte) (int, error) {
	c.tail += string(p)
	if i := strings.Index(c.tail, c.retrying); c.retrying != "" && c.cause == "" && i >= 0 {
		c.cause, _, _ = strings.Cut(c.tail[i:], "\n    at ")
		c.stop()
	}
	if len(c.tail) > maxStderr { // by whole lines, or half a secret would not be recognised
		_, c.tail, _ = strings.Cut(c.tail[len(c.tail)-maxStderr:], "\n")
	}
	return len(p), nil
}

// lastLines are where programs put the cause, after any warnings and before a trace.
func (c *complaints) lastLines() string {
	lines := slices.DeleteFunc(strings.Split(c.tail, "\n"), func(line string) bool {
		return strings.TrimSpace(line) == "" || strings.HasPrefix(line, "    at ")
	})
	return strings.Join(lines[max(0, len(lines)-3):], " ")
}
