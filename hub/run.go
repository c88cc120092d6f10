package hub

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"

	"tendril/hub/cluster"
	"tendril/hub/settings"
	"tendril/internal/config"
	"tendril/internal/logbook"
	"tendril/internal/redact"
)

// Run runs the hub that lives in home until ctx ends, and follows changes to its config.
func Run(ctx context.Context, home string, log *slog.Logger) (err error) {
	redact.Default.LearnAround(settings.Path(home))
	book := logbook.New(filepath.Join(home, logbook.Folder), 0)
	defer book.Keep(config.Size(defaultLog.MaxSize))()
	defer func() { book.Stopped(err) }()
	log = book.Tee(log)
	watch := config.NewWatch(settings.Path(home))
	wanted, err := settings.LoadToRun(home)
	if err != nil {
		return err
	}
	var working *settings.Hub
	var refused error
	for wanted != nil {
		h := &hub{home: home, log: log, book: book, settings: wanted, watch: watch}
		if apply, err := h.limitLog(wanted); err == nil { // the build reports any other
			apply()
		}
		h.refuse(refused)
		run := h.run
		if wanted.Cluster.IsSet() {
			run = (&member{own: h}).run
		}
		next, err := run(ctx)
		switch {
		case err == nil:
			working, wanted, refused = h.inForce, next, nil
		case working == nil || h.inForce != nil:
			return err
		default: // such as a port that is taken, which no rehearsal can show
			working, wanted, refused = nil, working, err
		}
	}
	return nil
}

// Check reports what would keep a hub from starting with these settings. It builds
// one in a scratch folder, where nothing runs.
func Check(from *settings.Hub) (err error) {
	if from, err = cluster.OnVolume(from); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "tendril-check-")
	if err != nil { // as in a container where only the home can be written
		scratch, err = os.MkdirTemp(from.Home, ".check-")
	}
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	h := &hub{home: scratch, log: slog.New(slog.DiscardHandler), settings: from, rehearsal: true}
	defer h.close()
	return h.build()
}
