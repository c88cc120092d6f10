package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"tendril/nodeproto"
)

// family leaves a child, one in a session of its own, and an orphan in another.
// All hold standard output, so its end shows that all are dead.
const family = `sleep 600 & setsid sleep 600 & (setsid sh -c 'echo ready; exec sleep 600' &); `

func shell(script string) []string { return []string{"sh", "-c", script} }

// running is a script in progress.
type running struct {
	t      *testing.T
	stdin  io.Closer
	stdout *bufio.Reader
	code   chan int
}

func pipe(t *testing.T) (*bufio.Reader, *os.File) {
	r, w, err := os.Pipe()
	if err = errors.Join(err, r.SetReadDeadline(time.Now().Add(20*time.Second))); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	return bufio.NewReader(r), w
}

func begin(ctx context.Context, t *testing.T, c Command, script string) *running {
	input, stdin := io.Pipe()
	stdout, w := pipe(t)
	c.Argv, c.Dir, c.Stdin, c.Stdout, c.Stderr = shell(script), t.TempDir(), input, w, w
	r := &running{t, stdin, stdout, make(chan int, 1)}
	go func() {
		defer close(r.code)
		defer w.Close()
		code, err := Run(ctx, c)
		if err != nil {
			t.Errorf("Run() = %v", err)
		}
		r.code <- code
	}()
	t.Cleanup(func() {
		stdin.Close()
		<-r.code
	})
	return r
}

func (r *running) line() string { return must(r.stdout.ReadString('\n')) }

func allDead(t *testing.T, stdout io.Reader) {
	t.Helper()
	if _, err := io.ReadAll(stdout); err != nil {
		t.Errorf("a process lives on: %v", err)
	}
}

func TestNothingOutlivesTheRun(t *testing.T) {
	for _, c := range []Command{{}, {Unconfined: true}} {
		t.Run(fmt.Sprint("cancelled, unconfined ", c.Unconfined), func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			r := begin(ctx, t, c, family+"trap '' TERM; sleep 600")
			r.line()
			r.stdin.Close()
			cancel()
			allDead(t, r.stdout)
			if code := <-r.code; code != 137 {
				t.Errorf("exit code %d, want 137", code)
			}
		})
		t.Run(fmt.Sprint("finished, unconfined ", c.Unconfined), func(t *testing.T) {
			r := begin(t.Context(), t, c, family+"read go; exit 3")
			r.line()
			r.stdin.Close()
			allDead(t, r.stdout)
			if code := <-r.code; code != 3 {
				t.Errorf("exit code %d, want 3", code)
			}
		})
	}
}

func TestNothingOutlivesTheCaller(t *testing.T) {
	if os.Getenv("BE_THE_CALLER") != "" {
		must(Run(t.Context(), Command{Argv: shell(family + "sleep 600"), Stdout: os.Stdout}))
	}
	stdout, w := pipe(t)
	caller := exec.Command(must(os.Executable()), "-test.run=^"+t.Name()+"$")
	caller.Env, caller.Stdout = append(os.Environ(), "BE_THE_CALLER=1"), w
	if err := errors.Join(caller.Start(), w.Close()); err != nil {
		t.Fatal(err)
	}
	if line, err := stdout.ReadString('\n'); line != "ready\n" {
		t.Errorf("the program printed %q, %v", line, err)
	}
	if err := caller.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = caller.Wait()
	allDead(t, stdout)
}

func TestRefusals(t *testing.T) {
	junk := filepath.Join(t.TempDir(), "junk")
	if err := os.WriteFile(junk, []byte{0, 1, 2}, 0o700); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		c    Command
		want nodeproto.Code
	}{
		{Command{}, nodeproto.CodeBadArgs},
		{Command{Argv: []string{"no-such-program"}}, nodeproto.CodeNotFound},
		{Command{Argv: []string{junk}}, nodeproto.CodeUnavailable},
		{Command{Argv: []string{junk}, Unconfined: true}, nodeproto.CodeUnavailable},
	} {
		_, err := Run(t.Context(), test.c)
		if e := nodeproto.AsError(err); e == nil || e.Code != test.want || e.Outcome != nodeproto.NotRun {
			t.Errorf("Run(%q) = %#v, want a refusal with %s", test.c.Argv, e, test.want)
		}
	}
}

func TestRefusedWithoutLandlock(t *testing.T) {
	defer func(abi int) { maxABI = abi }(maxABI)
	maxABI = 0
	if _, err := Run(t.Context(), Command{Argv: shell("true")}); !nodeproto.Is(err, nodeproto.CodeDenied) {
		t.Errorf("Run() = %v, want it denied", err)
	}
	if got := output(t, Command{Argv: shell("echo ran"), Unconfined: true}); got != "ran\n" {
		t.Errorf("unconfined, the program printed %q", got)
	}
}
