package chat

import (
	"errors"
	"slices"

	"tendril/internal/lazy"
	"tendril/internal/llm"
	"tendril/internal/llm/endpoint"
)

// The parts of a request that a model can answer without, by how refusals name them.
var (
	aboutThoughts = lazy.Regexp(`(?i)signature|encrypted.content|thinking.{0,30}block|reasoning.{0,3} item|type .reasoning|reasoning.?content`)
	aboutEffort   = lazy.Regexp(`(?i)think|reasoning|effort|budget`)
	aboutTools    = lazy.Regexp(`(?i)tool`)
	aboutCache    = lazy.Regexp(`(?i)cach(e|ing)`)
	aboutSchema   = lazy.Regexp(`(?i)response.?(format|mime|json|schema)|json.?(schema|mode)|output.?config|text.?format|structured output|invalid format`)
	aboutLimit    = lazy.Regexp(`(?i)max(imum)?.?(output.|completion.)?tokens|maxOutputTokens`)
)

// milder is what to ask for when an effort is refused. After these comes the model's default.
var milder = map[string]string{"off": "minimal", "minimal": "low", "xhigh": "high"}

const (
	caching = "caching"
	// modestLimit is a length of reply that every model can write.
	modestLimit = 4096
)

// Try calls send, and again without each option that the server refuses by name:
// which model takes which differs, and cannot be asked. What then worked is
// remembered, if it is not particular to the request. Failures go through [Lessons.Learn].
func (l *Lessons) Try(req llm.Request, send func(llm.Request) error) error {
	req = l.withoutSpurned(req)
	var spurned []string
	lowered := false
	for {
		err := send(req)
		if err == nil {
			l.remember(spurned)
			return nil
		}
		err = l.Learn(req, err)
		// With a status, nothing has been streamed yet.
		refusal, ok := errors.AsType[*endpoint.Refusal](err)
		if !ok || refusal.Status == 0 || refusal.Kind() != nil {
			return err
		}
		switch said := refusal.Message; {
		case slices.ContainsFunc(req.Messages, hasThought) && aboutThoughts().MatchString(said):
			req.Messages = Thoughtless(req.Messages)
		case req.CacheKey != "" && aboutCache().MatchString(said):
			spurned, req.CacheKey = append(spurned, caching), ""
		case req.Think != "" && aboutEffort().MatchString(said):
			if !aboutTools().MatchString(said) && !aboutThoughts().MatchString(said) { // or it may do for other requests
				spurned = append(spurned, req.Think)
			}
			req.Think = milder[req.Think]
		case len(req.Schema) > 0 && aboutSchema().MatchString(said):
			req = SchemaInWords(req)
		case !lowered && (req.MaxTokens == 0 || req.MaxTokens > modestLimit) && aboutLimit().MatchString(said):
			lowered, req.MaxTokens = true, modestLimit // where none is set, a protocol may have sent its own
		case req.MaxTokens > 0 && aboutLimit().MatchString(said):
			lowered, req.MaxTokens = true, 0
		default:
			return err
		}
	}
}

// SchemaInWords asks for the schema in the prompt, where it cannot be enforced.
func SchemaInWords(req llm.Request) llm.Request {
	if len(req.Schema) > 0 {
		ask := llm.Message{Role: llm.System, Text: "Answer with nothing but JSON that fits this schema: " + string(req.Schema)}
		req.Messages, req.Schema = slices.Concat([]llm.Message{ask}, req.Messages), nil
	}
	return req
}

func (l *Lessons) withoutSpurned(req llm.Request) llm.Request {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.spurned[req.Think] {
		req.Think = milder[req.Think]
	}
	if l.spurned[caching] {
		req.CacheKey = ""
	}
	return req
}

func (l *Lessons) remember(options []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, option := range options {
		if l.spurned == nil {
			l.spurned = map[string]bool{}
		}
		l.spurned[option] = true
	}
}
