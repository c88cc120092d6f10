// Package demo runs a hub, this machine and a few virtual devices, each as the
// real program, for a person to try.
package demo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"tendril/hub/client"
	"tendril/internal/cli"
)

// Options say where the demo lives and what it may download.
type Options struct {
	// Home is the hub's. What is the demo's own goes in a folder there.
	Home string
	// Pull is the model for an Ollama that has none with tools, or "" to download nothing.
	Pull string
}

type demo struct {
	Options
	dir      string
	hub      client.Client
	programs programs
	children []*child
	// hubProcess is nil if the hub was running already.
	hubProcess *child
}

// Run returns once ctx has ended, or its hub has died, and all that it started has stopped.
func Run(ctx context.Context, opts Options) (err error) {
	d := &demo{Options: opts, dir: filepath.Join(opts.Home, "demo"), hub: client.Client{Home: opts.Home}}
	if d.programs, err = findPrograms(); err != nil {
		return err
	}
	if err := os.MkdirAll(d.dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(d.dir, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("a demo is already running in %s; stop it, or set TENDRIL_HOME to another folder", d.Home)
	}
	defer lock.Close()
	defer func() {
		for _, c := range slices.Backward(d.children) {
			c.stop()
		}
	}()
	if err = d.run(ctx); ctx.Err() != nil {
		return nil // being stopped is the usual end
	}
	return err
}

func (d *demo) run(interrupted context.Context) error {
	ctx, end := context.WithCancelCause(interrupted)
	defer end(nil)
	if err := d.startHub(ctx); err != nil {
		return err
	}
	if d.hubProcess != nil {
		d.hubProcess.onDeath(end)
	}
	nodes, err := d.startNodes(ctx)
	if err != nil {
		return err
	}
	model := d.findModel(ctx)
	if err := d.printGuide(ctx, nodes, model); err != nil {
		return err
	}
	// Only the hub is vital: a node that dies leaves the others worth trying.
	for _, c := range d.children {
		if c != d.hubProcess {
			c.onDeath(func(err error) { cli.Notef("%v", err) })
		}
	}
	if model.toPull {
		d.pull(ctx)
	}
	<-ctx.Done()
	return context.Cause(ctx)
}
