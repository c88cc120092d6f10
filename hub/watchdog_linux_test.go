package hub

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"tendril/hub/access"
	"tendril/hub/cluster/natsd"
	"tendril/hub/settings"
	"tendril/hub/turn"
	"tendril/internal/config"
	"tendril/internal/llm"
	"tendril/internal/llm/llmtest"
	"tendril/internal/logbook"
)

// It runs the hub in this process, since nothing outside can hang an inbox.
func TestALeaderWhoseInboxHangsStopsFeedingTheWatchdog(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	manager, err := net.ListenPacket("unixgram", filepath.Join(t.TempDir(), "s"))
	must(err)
	defer manager.Close()
	t.Setenv("NOTIFY_SOCKET", manager.LocalAddr().String())
	t.Setenv("WATCHDOG_USEC", "20000")
	fedWithin := func(period time.Duration) bool {
		must(manager.SetDeadline(time.Now().Add(period)))
		_, _, err := manager.ReadFrom(make([]byte, 64))
		return !errors.Is(err, os.ErrDeadlineExceeded)
	}
	const patience = 30 * time.Second
	await := func(what string, over func(fed bool) bool) {
		t.Helper()
		for end := time.Now().Add(patience); !over(fedWithin(300 * time.Millisecond)); {
			if time.Now().After(end) {
				t.Fatal("gave up waiting for " + what)
			}
		}
	}

	model := llmtest.Start(t, func(ctx context.Context, _ llm.Request) (llm.Reply, error) {
		<-ctx.Done()
		return llm.Reply{}, ctx.Err()
	})
	home := t.TempDir()
	must(os.WriteFile(settings.Path(home), fmt.Appendf(nil, `
listen: {http: "127.0.0.1:0", nodes: "127.0.0.1:0", mdns: false}
providers: [{id: test, api: openai, url: %q}]
agents: [{id: main, model: test/model}]
cluster: {nats: [%q], replicas: 1, shared: %q, hub: a}
`, model.URL, natsd.Start(t, 1).Servers[0], t.TempDir()), 0o600))
	wanted, err := settings.LoadToRun(home)
	must(err)
	m := &member{own: &hub{
		home: home, log: slog.New(slog.DiscardHandler), book: logbook.New(t.TempDir(), 0), settings: wanted, watch: config.NewWatch(settings.Path(home)),
	}}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() {
		if _, err := m.run(ctx); err != nil {
			t.Error(err)
		}
	})
	await("the hub to lead", func(fed bool) bool { return fed && m.leading.Load() != nil && m.Status(ctx).Leader == "a" })

	// The inbox is locked while it asks about a session that has a message.
	inbox := m.leading.Load().Chat.Inbox
	_, err = inbox.Submit(turn.Message{ID: "m", Session: turn.Session{Agent: "main", Name: "main"}, From: access.Operator, Text: "hello"})
	must(err)
	hang, release := context.WithCancel(ctx)
	defer release()
	running.Go(func() {
		inbox.Stop(func(turn.Session) bool { <-hang.Done(); return true }, context.Canceled)
	})
	await("the feeding to stop", func(fed bool) bool { return !fed })
	if release(); !fedWithin(patience) {
		t.Error("the watchdog is not fed though the inbox answers again")
	}
}
