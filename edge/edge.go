// Package edge puts a node's parts together and runs them.
package edge

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"tendril/edge/clock"
	"tendril/edge/control"
	"tendril/edge/halt"
	"tendril/edge/link"
	"tendril/internal/bootclock"
	"tendril/sensors"
)

// tendEvery is how often a node looks at its config file, its clock, and
// whatever it could not save.
const tendEvery = 500 * time.Millisecond

// Options say where a node lives and what it is made of.
type Options struct {
	Home        string
	Drivers     map[string]sensors.Opener
	SystemClock clock.System
	Log         *slog.Logger
	// Reload asks for the config to be read again, as saving the file also does.
	Reload <-chan os.Signal
}

// Run runs the node in opts.Home until ctx ends, and leaves its outputs safe.
func Run(ctx context.Context, opts Options) error {
	files := watchFiles(opts.Home)
	n, err := build(opts, halt.Open(filepath.Join(opts.Home, "halt")))
	if err != nil {
		return err
	}
	if _, err := link.Load(opts.Home); err != nil && len(n.own) == 0 {
		return errors.Join(err, n.devices.Close()) // it would have nothing to do
	}
	lock := flock.New(filepath.Join(opts.Home, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		opts.Log.Warn("cannot lock the home folder", "error", err) // no reason to leave the outputs unguarded
	} else if !locked {
		return errors.Join(fmt.Errorf("another tendril-edge is already running in %s", opts.Home), n.devices.Close())
	}
	defer lock.Close()
	for n != nil {
		n = n.run(ctx, files)
	}
	return nil
}

// run returns nil when ctx ends, or the node that a changed config calls for.
func (n *node) run(ctx context.Context, files *watchedFiles) *node {
	if err := errors.Join(n.devices.Outputs.Rest(), n.halt.Save()); err != nil {
		n.Log.Error("trouble at the start", "error", err)
	}
	n.reflexes.Start(n.own)
	life, stop := context.WithCancel(ctx)
	var parts sync.WaitGroup
	parts.Go(func() { n.devices.Sample(life, n.reflexes) })
	parts.Go(func() { n.connect(life) })
	parts.Go(func() { n.listen(life) })
	parts.Go(func() { n.outbox.Run(life) })
	n.Log.Info("node started", "home", n.Home, "devices", len(n.devices.All), "reflexes", len(n.own), "halted", n.halt.State().Halted)

	next := n.tend(ctx, files)

	// Outputs go safe before anything that could wait on a disk or a driver.
	stop()
	n.reflexes.Stop()
	err := n.devices.Outputs.Close()
	parts.Wait()
	n.dispatcher.Wait()
	n.reflexes.Close()
	if err = errors.Join(err, n.halt.Save(), n.clock.Save(), n.outbox.Close(), n.devices.Close()); err != nil {
		n.Log.Error("trouble at the stop", "error", err)
	}
	return next
}

func (n *node) tend(ctx context.Context, files *watchedFiles) *node {
	ticker := time.NewTicker(tendEvery)
	defer ticker.Stop()
	for {
		var edited, joined bool
		select {
		case <-ctx.Done():
			return nil
		case <-n.Reload:
			edited = true
		case <-ticker.C:
			if n.clock.Poll() {
				n.reflexes.Tick()
			}
			_, _ = n.halt.Save(), n.clock.Save() // tried again at the next tick
			edited, joined = files.config.settled(), files.hub.settled()
		}
		if edited || joined {
			if next := n.reload(joined); next != nil {
				return next
			}
		}
	}
}

// reload takes new reflexes in place, and returns a new node for any other change.
func (n *node) reload(restart bool) *node {
	next, err := build(n.Options, n.halt)
	switch {
	case err != nil:
		n.Log.Error("the new config is wrong, so the old one keeps running", "error", err)
		n.reflexes.Event("config.refused", "", map[string]any{"error": err.Error()})
	case restart || !n.settings.sameApartFromReflexes(next.settings):
		n.Log.Info("restarting with the new config")
		return next
	default:
		_ = next.devices.Close() // never used
		n.own = next.own
		n.reflexes.Reload(n.own)
		n.Log.Info("reflexes reloaded", "reflexes", len(n.own))
	}
	return nil
}

// listen serves `tendril-edge emit`, as soon as the disk has room for the socket.
func (n *node) listen(ctx context.Context) {
	for warned := false; ctx.Err() == nil; {
		if listener, err := control.Listen(n.Home); err == nil {
			control.Serve(ctx, listener, n.emit)
			_ = listener.Close()
		} else if !warned {
			warned = true
			n.Log.Warn("cannot take events from emit yet", "error", err)
		}
		select {
		case <-time.After(tendEvery):
		case <-ctx.Done():
		}
	}
}

// emit lets the reflexes act on events, and then stores them one by one.
func (n *node) emit(request control.Request) error {
	for i, event := range request.Events {
		if err := event.Validate(); err != nil {
			return err
		}
		request.Events[i].Clock = bootclock.Now()
	}
	if request.Key.Name != "" {
		request.Key.Name = "emit " + request.Key.Name
	}
	for _, event := range n.outbox.Unseen(request.Key, request.Events) {
		n.reflexes.Hear(event)
	}
	return n.outbox.Accept(request.Key, request.Events)
}
