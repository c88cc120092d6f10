// Package program runs the outside programs that video needs. Pictures go in and
// out through pipes, and a program sees nothing of the node's environment but
// PATH, so it never learns a camera's address or password.
package program

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// maxComplaint is how many bytes of a program's log an error quotes.
const maxComplaint = 300

// ErrFailed is wrapped by the error for a program that ran and did not succeed.
// One that is not installed gives [exec.ErrNotFound].
var ErrFailed = errors.New("failed")

// Program is one run.
type Program struct {
	Name      string
	Args, Env []string
	// Input, if set, writes the standard input. Its context ends with the program.
	Input func(context.Context, io.Writer) error
	// Output, if set, reads the standard output to its end.
	Output func(io.Reader) error
}

// Run waits for the program's end. An error from Input or Output kills the
// program, and is returned as it is.
func (p Program) Run(ctx context.Context) error {
	var writing sync.WaitGroup
	defer writing.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	var log head
	cmd := exec.CommandContext(ctx, p.Name, p.Args...)
	cmd.Env, cmd.Stderr, cmd.WaitDelay = append([]string{"PATH=" + os.Getenv("PATH")}, p.Env...), &log, time.Second
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return err
	}
	writing.Go(func() {
		defer stdin.Close()
		if p.Input == nil {
			return
		}
		// If the program has stopped reading, its exit says why.
		if err := p.Input(ctx, stdin); err != nil && !isWriteError(err) {
			stop(err)
		}
	})
	if p.Output != nil {
		defer context.AfterFunc(ctx, func() { _ = stdout.Close() })() // a grandchild may hold it open
		if err := p.Output(stdout); err != nil {
			stop(err)
		}
	}
	if err := cmd.Wait(); err != nil && ctx.Err() == nil {
		reason, _, _ := strings.Cut(string(log), "\n")
		return fmt.Errorf("%s %w (%s): %s", p.Name, ErrFailed, cmd.ProcessState, reason)
	}
	return context.Cause(ctx)
}

func isWriteError(err error) bool {
	problem, ok := errors.AsType[*fs.PathError](err)
	return ok && problem.Op == "write"
}

// head keeps the start of what is written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), maxComplaint-len(*h))]...)
	return len(p), nil
}
