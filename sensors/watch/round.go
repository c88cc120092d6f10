package watch

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"tendril/sensors"
)

const (
	// settle is the time from a notification to the look at the file, in which
	// the several steps of a save become one change.
	settle = 50 * time.Millisecond
	// recheck is how often the path is resolved again. Nothing announces a mount,
	// or a change to a folder further up.
	recheck = time.Second
	// maxPending is how many names may await a look before everything gets one.
	maxPending = 4096
)

// round watches one arrangement of folders. Once that changes it ends and a new
// one starts afresh, which is surer than mending a tree of watches.
type round struct {
	*device
	place
	sink     sensors.Sink
	notifier *fsnotify.Watcher
	folders  map[string]bool
}

func (r *round) run(ctx context.Context) (err error) {
	if r.notifier, err = fsnotify.NewWatcher(); err != nil {
		return err
	}
	defer r.notifier.Close()
	if err := r.survey(ctx); err != nil {
		return err
	}
	return r.follow(ctx)
}

func (r *round) follow(ctx context.Context) error {
	ticker := time.NewTicker(recheck)
	defer ticker.Stop()
	pending := map[string]bool{}
	var settled <-chan time.Time
	for len(pending) < maxPending {
		select {
		case notice := <-r.notifier.Events:
			if name, ours := r.name(notice.Name); ours {
				if len(pending) == 0 {
					settled = time.After(settle)
				}
				pending[name] = true
			}
		case <-settled:
			if !r.look(slices.Sorted(maps.Keys(pending))) {
				return nil
			}
			clear(pending)
		case err := <-r.notifier.Errors:
			if !errors.Is(err, fsnotify.ErrEventOverflow) {
				return err
			}
			r.overflow()
			return nil
		case <-ticker.C:
			if !r.same(locate(r.Path)) {
				return nil
			}
		case <-ctx.Done():
			return nil
		}
	}
	r.overflow()
	return nil
}

// overflow says that notifications were dropped. The next round finds every
// lasting change, but not what came and went meanwhile.
func (r *round) overflow() {
	r.sink.Event("overflow", "", map[string]any{"path": r.Path})
}

// look reports what became of the named files. It is false if a new round is due.
func (r *round) look(names []string) bool {
	for _, name := range names {
		info, err := os.Lstat(r.path(name))
		isFolder := err == nil && info.IsDir()
		switch {
		case name == "." || r.folders[name] || isFolder && r.enters(name) || len(r.known) > maxFiles:
			return false
		case err != nil || isFolder:
			r.forget(name)
		case r.wants(name):
			r.note(name, stampOf(info))
		}
	}
	r.count()
	return true
}
