// Package child is what every program that a node runs is given: a private
// folder, a small environment, a time limit and a cap on its output.
package child

import (
	"context"
	"errors"
	"os"
	"time"

	"tendril/internal/disk"
	"tendril/internal/sandbox"
	"tendril/nodeproto"
)

// MaxOutput is how many bytes of each output stream are kept.
const MaxOutput = 200_000

// Result is how a program ended.
type Result struct {
	ExitCode  int    `json:"exitCode"`
	TimedOut  bool   `json:"timedOut"`
	Success   bool   `json:"success"`
	Stdout    string `json:"stdout"`
	Stderr    string `json:"stderr"`
	Truncated bool   `json:"truncated"`
}

// Prepare returns a command with a new folder, which is also its home, and with
// [Environment]. The caller calls remove when it is done with the folder.
func Prepare() (_ sandbox.Command, remove func(), _ error) {
	dir, err := os.MkdirTemp("", "tendril-run-")
	if err != nil {
		return sandbox.Command{}, nil, nodeproto.Refuse(nodeproto.CodeUnavailable, "no scratch folder: %v", err)
	}
	env := append(Environment(), "HOME="+dir, "TMPDIR="+dir, "TEMP="+dir, "TMP="+dir)
	return sandbox.Command{Dir: dir, Env: env}, func() { disk.Discard(dir) }, nil
}

// Capture runs command. It treats its own timeout as a result, and the end of
// ctx as a failure.
func Capture(ctx context.Context, command sandbox.Command, timeout time.Duration) (Result, error) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var stdout, stderr Capped
	command.Stdout, command.Stderr = &stdout, &stderr
	code, err := sandbox.Run(limited, command)
	switch {
	case err == nil && code != 0 && errors.Is(ctx.Err(), context.DeadlineExceeded):
		err = nodeproto.Fail(nodeproto.CodeTimeout, "%s was killed at the call's deadline", command.Argv[0])
	case err == nil && code != 0 && ctx.Err() != nil:
		err = nodeproto.Fail(nodeproto.CodeCancelled, "%s was killed: %v", command.Argv[0], context.Cause(ctx))
	}
	return Result{
		ExitCode: code, TimedOut: code != 0 && limited.Err() != nil, Success: code == 0,
		Stdout: stdout.String(), Stderr: stderr.String(), Truncated: stdout.cut || stderr.cut,
	}, err
}

// Environment returns the variables that programs need, plus the named ones. Any
// other may be a secret of the node's.
func Environment(names ...string) (env []string) {
	for _, name := range append(names, "PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME", "SystemRoot", "PATHEXT", "ComSpec") {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// Capped keeps the start of a stream and swallows the rest, so that a talkative
// program is neither blocked nor broken.
type Capped struct {
	kept []byte
	cut  bool
}

func (c *Capped) Write(p []byte) (int, error) {
	room := MaxOutput - len(c.kept)
	c.kept = append(c.kept, p[:min(room, len(p))]...)
	c.cut = c.cut || len(p) > room
	return len(p), nil
}

func (c *Capped) String() string { return string(c.kept) }
