package hub

import (
	"context"
	"errors"
	"runtime/debug"
	"time"

	"tendril/hub/audit"
	"tendril/hub/doctor"
	"tendril/hub/settings"
)

const (
	lookEvery = 200 * time.Millisecond
	// restartGrace is how long running turns get to end before the hub restarts.
	restartGrace = 10 * time.Second
)

// liveKeys are the top-level keys that change under a running hub. A change to any
// other restarts it, which its nodes see as a reconnection.
var liveKeys = []string{
	"providers", "agents", "channels", "owners", "bindings", "session", "broadcast", "mcp",
	"budget", "compaction", "memory", "tools", "sandbox", "exec", "internet", "skills", "subagents", "sessions",
	"proactive", "hooks",
}

// reloader gets its part ready for fresh settings, and changes nothing until commit.
type reloader func(fresh *settings.Hub) (commit func(), err error)

// follow applies each saved config, until ctx ends, serving fails, or a config
// needs a restart. That one it returns.
func (h *hub) follow(ctx context.Context, failed <-chan error) (*settings.Hub, error) {
	h.inForce = h.settings
	for {
		if saved, err := h.awaitSave(ctx, failed, nil); !saved {
			return nil, err
		}
		fresh, restart, err := h.reread()
		if restart {
			h.Audit.Record(audit.Entry{Action: "config.reload", Detail: "with a restart"})
			h.outlastTurns(ctx)
			return fresh, nil
		}
		if err == nil {
			err = h.reload(fresh)
		}
		h.refuse(err)
		debug.FreeOSMemory() // an idle hub would hold on to what the rehearsal took
	}
}

// awaitSave waits for the config to be saved, unless ctx ends or a channel gives its outcome first.
func (h *hub) awaitSave(ctx context.Context, failed, ended <-chan error) (saved bool, err error) {
	for ticks := time.Tick(lookEvery); ; {
		select {
		case err := <-failed:
			return false, err
		case err := <-ended:
			return false, err
		case <-ctx.Done():
			return false, nil
		case <-ticks:
			if h.watch.Settled() {
				return true, nil
			}
		}
	}
}

// reread returns the saved config if it is sound, and says whether it needs a restart.
func (h *hub) reread() (fresh *settings.Hub, restart bool, err error) {
	if fresh, err = settings.LoadToRun(h.home); err == nil {
		err = Check(fresh)
	}
	if restart = err == nil && !fresh.Root.SameApartFrom(h.inForce.Root, liveKeys...); restart {
		h.log.Info("restarting with the new config")
	}
	return fresh, restart, err
}

func (h *hub) outlastTurns(ctx context.Context) {
	grace, cancel := context.WithTimeout(ctx, restartGrace)
	defer cancel()
	h.Chat.Inbox.Outlast(grace)
}

func (h *hub) reload(fresh *settings.Hub) error {
	h.learnSecrets()
	var commits []func()
	var problems []error
	for _, prepare := range h.reloaders {
		commit, err := prepare(fresh)
		commits, problems = append(commits, commit), append(problems, err)
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	// Agents come first, so that no new binding leads to one that is not there yet.
	if err := h.replaceAgents(fresh); err != nil {
		return err
	}
	for _, commit := range commits {
		commit()
	}
	h.inForce = fresh
	h.Audit.Record(audit.Entry{Action: "config.reload"})
	h.log.Info("reloaded the config")
	return nil
}

// refuse notes why the saved config is not the one in force, or with nil that it is.
func (h *hub) refuse(why error) {
	h.refusal.Store(&why)
	if why != nil {
		h.log.Error("the new config is wrong, so the old one stays in force", "error", why)
	}
}

func (h *hub) checkConfig(context.Context) []doctor.Finding {
	if why := *h.refusal.Load(); why != nil {
		return []doctor.Finding{{
			Subject: "config", Severity: doctor.Critical, Problem: "the hub runs on an earlier config: " + why.Error(), Remedy: "mend " + settings.Path(h.home),
		}}
	}
	return nil
}
