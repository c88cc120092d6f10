package hub

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"tendril/hub/client"
	"tendril/internal/sdnotify"
	"tendril/internal/store"
)

func (h *hub) startWatchdog() error {
	if h.term == nil { // a member outlives its terms, and feeds the watchdog itself
		h.background(func(ctx context.Context) { sdnotify.Watch(ctx, h.log, h.probe) })
	}
	return nil
}

// probe passes while the HTTP port, the store, the fleet and the inbox answer. It
// writes nothing: a restart does not mend a full disk.
func (h *hub) probe(ctx context.Context) error {
	if err := h.probePort(ctx); err != nil {
		return err
	}
	return h.probeParts()
}

// probe is [hub.probe] for a member. No restart would mend a lack of quorum, so the store may
// refuse. It does so within [jet.Patience], which is well inside the watchdog's period.
func (m *member) probe(ctx context.Context) error {
	if h := m.leading.Load(); h != nil {
		_ = h.probeParts()
	}
	return m.own.probePort(ctx)
}

// probePort takes any answer, since a member that is out of service gives 503.
func (h *hub) probePort(ctx context.Context) error {
	url, err := os.ReadFile(filepath.Join(h.home, client.URLFile))
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSpace(string(url))+"/healthz", nil)
	if err != nil {
		return err
	}
	direct := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 10 * time.Second}
	response, err := direct.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func (h *hub) probeParts() error {
	h.Chat.Overview() // what counts is that it returns
	_, _, err := store.NewTable[bool](h.db, "watchdog").Get("probe")
	return err
}
