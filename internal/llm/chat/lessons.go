package chat

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"

	"tendril/internal/lazy"
	"tendril/internal/llm"
	"tendril/internal/llm/endpoint"
)

// Servers have no common codes for these refusals, only wording. A lesson lasts,
// so the patterns must not match a complaint about one bad schema or picture.
var (
	noTools = lazy.Regexp(`(?i)(not support|n't support|found that support|cannot call) (tools|tool.(use|call)|function.call)` +
		`|(tools|tool (use|calling)|function calling)\W* (is|are) not (supported|enabled)` +
		`|(unsupported parameter|argument supplied)\W+tools\b[^.[]*($|\. |\.$)` +
		`|tools param requires|enable-auto-tool-choice`)
	noVision = lazy.Regexp(`(?i)(not support|found that support|cannot see) (images|image.input|vision|multi-?modal|pictures)` +
		`|(images|image inputs?|image_url|vision)\W* (is|are) (not|only) (supported|enabled)` +
		`|not a multi-?modal|unknown variant .image_url|required for image input` +
		`|n't support the image|image input modality is not enabled`)
	overflow = lazy.Regexp(`(?i)(exceed|maximum|longer than|overflow|greater than).{0,40}context.(length|size|window)|context.(length|size|window).{0,20}exceeded` +
		`|context length of only|prompt is too long|tokens exceed the configured limit|not fit the model's window` +
		`|exceed context limit|input is too long|input token count.{0,30}exceeds|too many input tokens|context_length_exceeded`)
	statedWindow = lazy.Regexp(`(?i)(?:context (?:length|size|window)(?: is| of)?(?: only)?|limit of|tokens >|tokens allowed) \(?(\d{3,8})\b`)
)

// minWindow is the least that an overflow is taken to imply.
const minWindow = 2048

// Lessons is what one model's refusals have shown. It is safe for concurrent use.
type Lessons struct {
	// WindowIsGuess lets an overflow that states no limit lower the window too.
	WindowIsGuess bool

	mu                sync.Mutex
	noTools, noVision bool
	window            int
	// spurned are the efforts, and the other options, that the model does without.
	spurned map[string]bool
}

// Apply corrects info by what has been learnt.
func (l *Lessons) Apply(info llm.Info) llm.Info {
	l.mu.Lock()
	defer l.mu.Unlock()
	info.Tools = info.Tools && !l.noTools
	info.Vision = info.Vision && !l.noVision
	if l.window > 0 {
		info.Window = min(info.Window, l.window)
	}
	return info
}

// Learn remembers a refusal of req that calls for asking differently, and returns
// it as the matching error of package llm. Any other err comes back as it is.
func (l *Lessons) Learn(req llm.Request, err error) error {
	refusal, ok := errors.AsType[*endpoint.Refusal](err)
	if !ok || refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusTooManyRequests || errors.Is(refusal, llm.ErrRateLimit) {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	var lesson error
	switch {
	case len(req.Tools) > 0 && noTools().MatchString(refusal.Message):
		lesson, l.noTools = llm.ErrNoTools, true
	case HasPictures(req) && noVision().MatchString(refusal.Message):
		lesson, l.noVision = llm.ErrNoVision, true
	case overflow().MatchString(refusal.Message):
		lesson = llm.ErrOverflow
		if window := l.implied(req, refusal.Message); window > 0 && (l.window == 0 || window < l.window) {
			l.window = window
		}
	case refusal.Status == http.StatusRequestEntityTooLarge: // a limit in bytes, which says nothing of the window
		lesson = llm.ErrOverflow
	default:
		return err
	}
	return fmt.Errorf("%w: %s", lesson, refusal.Message)
}

// implied returns the window that an overflow points to, or zero.
func (l *Lessons) implied(req llm.Request, message string) int {
	if match := statedWindow().FindStringSubmatch(message); match != nil {
		window, _ := strconv.Atoi(match[1])
		return window
	}
	if !l.WindowIsGuess || HasPictures(req) { // a picture's cost in tokens is unknown
		return 0
	}
	const bytesPerToken = 4
	return max(minWindow, textSize(req)/bytesPerToken*3/4)
}

func textSize(req llm.Request) (size int) {
	for _, m := range req.Messages {
		size += len(m.Text)
		for _, call := range m.Calls {
			size += len(call.Args)
		}
	}
	for _, tool := range req.Tools {
		size += len(tool.Summary) + len(tool.Args)
	}
	return size
}
