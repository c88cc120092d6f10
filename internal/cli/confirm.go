package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
)

var terminal = asker{in: os.Stdin, out: os.Stderr}

// Confirm asks a question. Without a terminal, or once ctx ends, the answer is no.
func Confirm(ctx context.Context, format string, args ...any) bool {
	return Interactive() && terminal.ask(ctx, Clean(fmt.Sprintf(format, args...)))
}

// asker asks one question at a time.
type asker struct {
	in  io.Reader
	out io.Writer

	mu sync.Mutex
	// line is a read that has outlived its question, since none can be interrupted.
	line chan string
}

func (a *asker) ask(ctx context.Context, question string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if ctx.Err() != nil {
		return false
	}
	// What was typed before this question is no answer to it.
	if a.line == nil || len(a.line) > 0 {
		line := make(chan string, 1)
		a.line = line
		go func() {
			text, _ := bufio.NewReader(a.in).ReadString('\n')
			line <- text
		}()
	}
	fmt.Fprint(a.out, question+" [y/N] ")
	select {
	case answer := <-a.line:
		a.line = nil
		return strings.HasPrefix(strings.ToLower(strings.TrimSpace(answer)), "y")
	case <-ctx.Done():
		fmt.Fprintln(a.out)
		return false
	}
}
