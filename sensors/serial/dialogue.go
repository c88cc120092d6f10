package serial

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
	"unicode"
)

const (
	identify = "*IDN?"
	// yieldFor is how long a command waits for a query before it cuts in.
	yieldFor = 500 * time.Millisecond
	// replyPause lets an instrument that is not SCPI acknowledge a command.
	replyPause = 200 * time.Millisecond
)

var (
	errSilent  = errors.New("no answer")
	errGarbled = errors.New("no usable answer")
)

// manner is how a device talks to its instrument.
type manner struct {
	newline string
	timeout time.Duration
	scpi    bool
}

// step is what is known about answers that may still be on their way. Answers
// carry no mark of their query, so none is asked until those are out of the way.
type step struct {
	inStep     bool      // no answer is owed
	identifies bool      // the instrument has answered *IDN? before
	notBefore  time.Time // for one that has not, when a late answer is given up on
}

// ask sends query, and offers lines to accept until it takes one.
func (l *link) ask(ctx context.Context, m manner, query string, accept func(line string) bool) error {
	if err := l.turn.Take(ctx, false); err != nil {
		return err
	}
	defer l.turn.Give()
	if err := l.catchUp(ctx, m); err != nil {
		return err
	}
	l.mu.Lock()
	mine := l.sent + 1
	l.mu.Unlock()
	err := l.exchange(ctx, m, query, func(line string) bool {
		leftOver := m.scpi && isIdentity(line) && !strings.EqualFold(query, identify)
		return l.sent == mine && !leftOver && accept(line) // after a command cut in, it may be the reply to that
	})
	if err != nil {
		l.step.inStep, l.step.notBefore = false, time.Now().Add(2*m.timeout)
	}
	return err
}

// catchUp relies on an instrument answering in order: whatever was owed comes
// before its identity. Without one, only waiting is left.
func (l *link) catchUp(ctx context.Context, m manner) error {
	if m.scpi && !l.step.inStep {
		err := l.exchange(ctx, m, identify, isIdentity)
		if err == nil {
			l.step = step{inStep: true, identifies: true}
		} else if l.step.identifies || !errors.Is(err, errSilent) && !errors.Is(err, errGarbled) {
			return err
		}
	}
	if pause := time.Until(l.step.notBefore); pause > 0 {
		if err := wait(ctx, l, time.After(pause)); err != nil {
			return err
		}
	}
	l.step.inStep = true
	return nil
}

// isIdentity looks for maker, model, serial number and version.
func isIdentity(line string) bool {
	parts := strings.Split(line, ",")
	letters := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) && r != 'E' && r != 'e' { // which numbers have too
			return r
		}
		return -1
	}, parts[0])
	return len(parts) >= 4 && letters != ""
}

func (l *link) exchange(ctx context.Context, m manner, query string, accept func(line string) bool) error {
	answered, failure := make(chan struct{}), errSilent
	stop := sync.OnceFunc(l.listen(func(line string) {
		switch {
		case failure == nil || strings.TrimSpace(line) == query: // done, or an echo
		case accept(line):
			failure = nil
			close(answered)
		default:
			failure = errGarbled
		}
	}))
	defer stop()
	if err := l.send(query + m.newline); err != nil {
		return err
	}
	limited, cancel := context.WithTimeoutCause(ctx, m.timeout, errSilent)
	defer cancel()
	err := wait(limited, l, answered)
	stop()
	switch {
	case failure == nil:
		return nil
	case errors.Is(err, errSilent):
		return fmt.Errorf("%s: %w to %q within %v", l.name, failure, query, m.timeout)
	default:
		return err
	}
}

// command sends text once. It goes ahead of waiting queries, and does not wait
// long for a slow one: it may be what makes the instrument safe.
func (l *link) command(ctx context.Context, m manner, text string) error {
	patience, cancel := context.WithTimeout(ctx, yieldFor)
	defer cancel()
	if l.turn.Take(patience, true) == nil {
		defer l.turn.Give()
		if pause := time.Now().Add(replyPause); !m.scpi && pause.After(l.step.notBefore) {
			l.step.notBefore = pause
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return l.send(text + m.newline)
}
