package confine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"tendril/hub/turn"
	"tendril/internal/disk"
	"tendril/internal/sandbox"
	"tendril/nodeproto"
)

// scratch holds a folder for each running command, in [Folder].
const scratch = "tmp"

// Command is a shell script to run for a turn.
type Command struct {
	Script string
	Reach  Reach
	Dir    string
	// OnHost runs it outside the sandbox.
	OnHost bool

	// Input may be nil. With Terminal, it is one.
	Input    *os.File
	Terminal bool
	Output   io.Writer
}

// Run is as [sandbox.Run], for every back end but [Node].
func (s *Sandbox) Run(ctx context.Context, c Command) (exitCode int, err error) {
	parent := filepath.Join(sandbox.Target(s.outfit.Hub.Home), Folder, scratch)
	if err := errors.Join(os.MkdirAll(parent, 0o700), os.MkdirAll(c.Reach.Home, 0o700)); err != nil {
		return 0, nodeproto.Refuse(nodeproto.CodeUnavailable, "no folder for the sandbox: %v", err)
	}
	temp, err := os.MkdirTemp(parent, "")
	if err != nil {
		return 0, nodeproto.Refuse(nodeproto.CodeUnavailable, "no scratch folder: %v", err)
	}
	defer disk.Discard(temp)

	command := sandbox.Command{
		Argv: shell(c.Script), Dir: c.Dir, Env: s.variables(c, temp), Input: c.Input, Terminal: c.Terminal, Stdout: c.Output, Stderr: c.Output,
		Limits: sandbox.Limits{Memory: int64(s.Memory), Processes: s.Processes}, Unconfined: c.OnHost || s.Backend != Landlock,
	}
	switch {
	case c.OnHost:
	case s.Backend == Landlock:
		command.Policy = s.policy(c.Reach, temp)
	default:
		return s.runMounted(ctx, c, command, temp)
	}
	return sandbox.Run(ctx, command)
}

func (s *Sandbox) policy(r Reach, temp string) sandbox.Policy {
	cell := &sandbox.Cell{
		System: append(slices.Clip(system()), "/proc"), Readable: r.Readable, Writable: append(slices.Clip(r.Writable), temp),
	}
	for _, port := range s.LocalPorts {
		cell.LocalPorts = append(cell.LocalPorts, uint16(port))
	}
	return sandbox.Policy{Hidden: slices.Concat(r.Secret, r.Private), ReadOnly: r.Guarded, Network: s.Network, Cell: cell}
}

// variables holds nothing that a model chose, because programs outside the sandbox see it too.
func (s *Sandbox) variables(c Command, temp string) []string {
	env := s.environment()
	for _, more := range s.outfit.Env {
		env = append(env, more(c.Reach.message)...)
	}
	home, terminal := c.Reach.Home, "dumb"
	if c.OnHost {
		home, _ = os.UserHomeDir()
	}
	if c.Terminal {
		terminal = "xterm"
	}
	return append(env, "HOME="+home, "TMPDIR="+temp, "TEMP="+temp, "TMP="+temp, "TERM="+terminal, "PAGER=cat")
}

// shell prefers bash, which is what models write.
func shell(script string) []string {
	if runtime.GOOS == "windows" {
		return []string{"cmd", "/D", "/C", script}
	}
	if _, err := os.Stat("/bin/bash"); err == nil {
		return []string{"/bin/bash", "--norc", "-c", script}
	}
	return []string{"/bin/sh", "-c", script}
}

// probe tries the back ends that depend on this machine's kernel.
func (s *Sandbox) probe() error {
	command := sandbox.Command{Argv: []string{"/bin/sh", "-c", ""}, Dir: "/", Policy: sandbox.Policy{Cell: &sandbox.Cell{System: system()}}}
	switch {
	case s.Backend == Docker || s.Backend == Node:
		return nil
	case runtime.GOOS != "linux":
		return fmt.Errorf("the %s back end takes Linux", s.Backend)
	case s.Backend == Bubblewrap:
		if _, err := exec.LookPath("bwrap"); err != nil {
			return errors.New("bwrap is not installed")
		}
		command.Argv, command.Unconfined = bubblewrap(command, nil), true
	}
	var output strings.Builder
	command.Stderr = &output
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	code, err := sandbox.Run(ctx, command)
	if err == nil && code != 0 {
		return fmt.Errorf("the %s back end fails with exit code %d: %.200s", s.Backend, code, strings.TrimSpace(output.String()))
	}
	return err
}

// Audience is who may see a command's output later: its own session, and never a
// shared turn if a private one started it.
func Audience(m turn.Message) string { return fmt.Sprint(m.Session, " ", m.Private()) }

// Tidy removes what commands left in the hub's home when an earlier hub died.
func Tidy(home string) { disk.Discard(filepath.Join(home, Folder, scratch)) }
