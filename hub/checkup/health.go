package checkup

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"tendril/hub/audit"
	"tendril/hub/cluster"
	"tendril/hub/confine"
	"tendril/hub/doctor"
	"tendril/hub/models"
	"tendril/hub/settings"
	"tendril/hub/turn"
	"tendril/internal/disk"
	"tendril/internal/keys"
	"tendril/internal/llm"
	"tendril/internal/llm/providers"
)

// Load reads the config of the hub in home, and has check say whether a hub would start
// with it. If it cannot be read at all, the hub is nil.
func Load(home string, check func(*settings.Hub) error) (*settings.Hub, []doctor.Finding) {
	hub, err := settings.LoadToRun(home)
	if err == nil {
		err = check(hub)
		var unusable error
		hub, unusable = cluster.Load(home)
		err = cmp.Or(err, unusable)
	} else {
		hub = nil
	}
	var found findings
	if err != nil {
		found.add(doctor.Critical, "config", "correct it, or the hub will not start", "%v", err)
	}
	return hub, found
}

// Health finds what keeps the hub in home from working. hub may be nil.
func Health(ctx context.Context, home string, hub *settings.Hub) []doctor.Finding {
	checks := []doctor.Check{func(context.Context) []doctor.Finding {
		return slices.Concat(checkHome(home), checkClock(home, time.Now()))
	}}
	if hub != nil && hub.Home != home {
		checks = append(checks, func(context.Context) []doctor.Finding { return checkHome(hub.Home) })
	}
	if hub != nil {
		checks = append(checks, func(context.Context) []doctor.Finding { return confine.Findings(hub) })
		for _, agent := range hub.Agents {
			checks = append(checks, func(ctx context.Context) []doctor.Finding { return checkModel(ctx, hub, agent) })
		}
	}
	return doctor.Run(ctx, checks...)
}

func checkHome(home string) (found findings) {
	// The store's reserve is at least the first, and can grow to more than the second.
	const refusing, low = 24 << 20, 512 << 20
	probe, err := os.CreateTemp(home, ".doctor")
	switch {
	case errors.Is(err, fs.ErrNotExist):
		found.add(doctor.Info, "home", "`tendril hub` makes it", "%s does not exist yet", home)
		return found
	case err != nil:
		found.add(doctor.Critical, "home", "run Tendril as the user who owns it", "nothing can be written in it: %v", err)
	default:
		_, _ = probe.Close(), os.Remove(probe.Name())
	}
	for _, name := range []string{"tls.key", "grant.key"} {
		if _, err := keys.Load(filepath.Join(home, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			found.add(doctor.Critical, "home", "restore it; with a new key every node must join again", "%v", err)
		}
	}
	switch space, err := disk.Usage(home); {
	case err != nil:
		found.add(doctor.Warning, "disk", "", "cannot be measured: %v", err)
	case space.Free < refusing:
		found.add(doctor.Critical, "disk", "free some space", "only %s is free, so new messages and events are refused", humanize.IBytes(space.Free))
	case space.Free < low:
		found.add(doctor.Warning, "disk", "free some space", "only %s is free", humanize.IBytes(space.Free))
	}
	return found
}

func checkClock(home string, now time.Time) (found findings) {
	const remedy = "set the date, and keep it right with NTP"
	latest, _ := audit.New(filepath.Join(home, "audit"), slog.Default()).Recent(1) // without it there is nothing to compare
	if now.Year() < 2025 {
		found.add(doctor.Critical, "clock", remedy, "says %s, which cannot be right", now.Format(time.DateOnly))
	} else if len(latest) > 0 && latest[0].Time.Sub(now) > time.Minute {
		found.add(doctor.Warning, "clock", remedy, "is behind the audit log, which goes on to %s", latest[0].Time.Format(time.RFC3339))
	}
	return found
}

// checkModel spends no tokens, so it cannot tell whether a key is good.
func checkModel(ctx context.Context, hub *settings.Hub, agent settings.Agent) (found findings) {
	subject := "model of " + agent.ID
	chain, err := models.NewChain(hub, agent, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil // [Load] has reported the config
	}
	for _, name := range append([]string{agent.Model}, agent.Fallbacks...) {
		if provider, model, err := models.Resolve(hub, agent, name); err == nil {
			if err := probe(ctx, provider, model); err != nil {
				found.add(doctor.Warning, subject, "start its server, or correct the provider", "%s does not answer: %v", name, err)
			}
		}
	}
	if len(found) > 0 {
		return found
	}
	if name, info, err := chain.Describe(ctx, turn.Message{}); err != nil {
		found.add(doctor.Warning, subject, "", "%v", err)
	} else if !info.Tools {
		found.add(doctor.Warning, subject, "choose a model that can", "%s cannot call tools, so the agent cannot use devices", name)
	}
	return found
}

// probe also dials the provider, because most protocols describe a model without asking.
func probe(ctx context.Context, provider llm.Provider, name string) error {
	model, err := providers.Open(provider, name)
	if err != nil {
		return err
	}
	if request, err := http.NewRequestWithContext(ctx, http.MethodGet, provider.URL, nil); err == nil && request.URL.Host != "" {
		if proxy, _ := http.ProxyFromEnvironment(request); proxy == nil {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(request.URL.Hostname(), cmp.Or(request.URL.Port(), request.URL.Scheme)))
			if err != nil {
				return err
			}
			_ = conn.Close()
		}
	}
	_, err = model.Describe(ctx)
	return err
}

// skew compares a running hub's clock with this machine's.
func skew(hub time.Time) []doctor.Finding {
	var found findings
	if apart := time.Since(hub).Abs(); apart > time.Minute {
		found.add(doctor.Warning, "clock", "keep both right with NTP", "the hub's and this machine's are %v apart", apart.Round(time.Second))
	}
	return found
}
