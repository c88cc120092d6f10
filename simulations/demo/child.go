package demo

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	startWithin = time.Minute
	stopWithin  = 10 * time.Second
	tailLines   = 12
)

// programs are the paths of Tendril's own.
type programs struct{ hub, edge, sim string }

// findPrograms prefers those beside this one, which come from the same build.
func findPrograms() (p programs, err error) {
	if p.sim, err = os.Executable(); err != nil {
		return p, err
	}
	for name, path := range map[string]*string{"tendril": &p.hub, "tendril-edge": &p.edge} {
		if *path, err = exec.LookPath(filepath.Join(filepath.Dir(p.sim), name)); err != nil {
			if *path, err = exec.LookPath(name); err != nil {
				return p, fmt.Errorf("%s is neither beside %s nor on the PATH; `make build` builds it", name, p.sim)
			}
		}
	}
	return p, nil
}

var secret = regexp.MustCompile(`^[^=]*(KEY|TOKEN|SECRET|PASSWORD)`)

// withoutSecrets is the environment for every child but the hub.
func withoutSecrets() []string { return slices.DeleteFunc(os.Environ(), secret.MatchString) }

// child is a program that the demo has started.
type child struct {
	name, log string
	dismiss   context.CancelFunc
	gone      chan struct{}
	death     error // set before gone is closed, unless it was dismissed
}

// start runs a program whose output goes to a file named after it.
func (d *demo) start(name string, env []string, argv ...string) (*child, error) {
	c := &child{name: name, log: filepath.Join(d.dir, name+".log"), gone: make(chan struct{})}
	log, err := os.OpenFile(c.log, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	wanted, dismiss := context.WithCancel(context.Background())
	process := exec.CommandContext(wanted, argv[0], argv[1:]...)
	process.Env, process.Stdout, process.Stderr, process.SysProcAttr = env, log, log, tether()
	process.Cancel = func() error {
		if process.Process.Signal(syscall.SIGTERM) != nil {
			return process.Process.Kill() // Windows has no gentler way
		}
		return nil
	}
	process.WaitDelay, c.dismiss = stopWithin, dismiss
	if err := process.Start(); err != nil {
		dismiss()
		return nil, err
	}
	go func() {
		defer close(c.gone)
		if _ = process.Wait(); wanted.Err() == nil {
			c.death = c.failure(fmt.Sprintf("has stopped (%v)", process.ProcessState))
		}
	}()
	d.children = append(d.children, c)
	return c, nil
}

func (c *child) stop() {
	c.dismiss()
	<-c.gone
}

// onDeath calls report if the child ends without being told to.
func (c *child) onDeath(report func(error)) {
	go func() {
		if <-c.gone; c.death != nil {
			report(c.death)
		}
	}()
}

// await returns nil once ready is true.
func (c *child) await(ctx context.Context, ready func() bool) error {
	for late := time.After(startWithin); !ready(); {
		select {
		case <-time.After(25 * time.Millisecond):
		case <-c.gone:
			return c.death
		case <-late:
			return c.failure(fmt.Sprintf("is not ready after %v", startWithin))
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func (c *child) failure(what string) error {
	log, _ := os.ReadFile(c.log)
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return fmt.Errorf("%s %s. The end of %s:\n  %s", c.name, what, c.log, strings.Join(lines[max(len(lines)-tailLines, 0):], "\n  "))
}
