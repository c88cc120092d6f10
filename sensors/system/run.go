package system

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"tendril/internal/sandbox"
	"tendril/nodeproto"
	"tendril/sensors"
)

const (
	defaultTimeoutMs = 30_000
	maxTimeoutMs     = 600_000
	maxOutput        = 200_000 // bytes, for each stream
)

type runResult struct {
	ExitCode  int    `json:"exitCode"`
	TimedOut  bool   `json:"timedOut"`
	Success   bool   `json:"success"`
	Stdout    string `json:"stdout"`
	Stderr    string `json:"stderr"`
	Truncated bool   `json:"truncated"`
}

type runner struct{ policy sandbox.Policy }

func (r runner) run(ctx context.Context, args nodeproto.SystemRunArgs, req sensors.Request) (sensors.Reply, error) {
	if args.TimeoutMs < 0 || args.TimeoutMs > maxTimeoutMs {
		return sensors.Reply{}, nodeproto.Refuse(nodeproto.CodeBadArgs, "timeoutMs must be from 1 to %d", maxTimeoutMs)
	}
	scratch, err := os.MkdirTemp("", "tendril-run-")
	if err != nil {
		return sensors.Reply{}, nodeproto.Refuse(nodeproto.CodeUnavailable, "no scratch folder: %v", err)
	}
	defer remove(scratch)
	command := sandbox.Command{
		Argv: args.Command, Dir: scratch, Env: append(passOn(), homeIn(scratch)...),
		Policy: r.policy, Unconfined: req.Unconfined,
	}
	if args.Stdin != nil {
		input, err := req.Fetch(ctx, *args.Stdin)
		if err != nil {
			return sensors.Reply{}, nodeproto.Refuse(nodeproto.CodeTransfer, "stdin: %v", err)
		}
		defer input.Close()
		command.Stdin = input
	}
	result, err := capture(ctx, command, time.Duration(cmp.Or(args.TimeoutMs, defaultTimeoutMs))*time.Millisecond)
	if err != nil {
		return sensors.Reply{}, err
	}
	return sensors.Reply{Data: result}, nil
}

// capture treats its own timeout as a result, and the end of ctx as a failure.
func capture(ctx context.Context, command sandbox.Command, timeout time.Duration) (runResult, error) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var stdout, stderr capped
	command.Stdout, command.Stderr = &stdout, &stderr
	code, err := sandbox.Run(limited, command)
	switch {
	case nodeproto.Is(err, nodeproto.CodeDenied):
		err = nodeproto.Refuse(nodeproto.CodeDenied, "%v; to run it anyway, its guard rule needs `unconfined: true`", err)
	case err == nil && code != 0 && errors.Is(ctx.Err(), context.DeadlineExceeded):
		err = nodeproto.Fail(nodeproto.CodeTimeout, "%s was killed at the call's deadline", command.Argv[0])
	case err == nil && code != 0 && ctx.Err() != nil:
		err = nodeproto.Fail(nodeproto.CodeCancelled, "%s was killed: %v", command.Argv[0], context.Cause(ctx))
	}
	return runResult{
		ExitCode: code, TimedOut: code != 0 && limited.Err() != nil, Success: code == 0,
		Stdout: string(stdout.kept), Stderr: string(stderr.kept), Truncated: stdout.cut || stderr.cut,
	}, err
}

// passOn returns the variables that programs need, plus the named ones. Any
// other may be a secret of the node's.
func passOn(names ...string) (env []string) {
	for _, name := range append(names, "PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME", "SystemRoot", "PATHEXT", "ComSpec") {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func homeIn(dir string) []string {
	return []string{"HOME=" + dir, "TMPDIR=" + dir, "TEMP=" + dir, "TMP=" + dir}
}

// remove first unlocks the folders that a program left read-only.
func remove(scratch string) {
	_ = filepath.WalkDir(scratch, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	os.RemoveAll(scratch)
}

// capped keeps the start of a stream and swallows the rest, so that a talkative
// program is neither blocked nor broken.
type capped struct {
	kept []byte
	cut  bool
}

func (c *capped) Write(p []byte) (int, error) {
	room := maxOutput - len(c.kept)
	c.kept = append(c.kept, p[:min(room, len(p))]...)
	c.cut = c.cut || len(p) > room
	return len(p), nil
}
