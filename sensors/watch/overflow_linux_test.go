package watch_test

import (
	"context"
	"os"
	"strconv"
	"strings"
	"testing"

	"tendril/sensors"
	"tendril/sensors/sensorstest"
	"tendril/sensors/watch"
)

// held is a watcher that stands still in its reports until release is closed.
type held struct {
	sensors.Watcher
	sensors.Sink
	release chan struct{}
}

func (h held) Watch(ctx context.Context, sink sensors.Sink) error {
	h.Sink = sink
	return h.Watcher.Watch(ctx, h)
}

func (h held) Report(values sensors.Values) {
	h.Sink.Report(values)
	<-h.release
}

func TestOverflowIsReportedAndMadeGood(t *testing.T) {
	w := &tree{T: t, dir: t.TempDir(), ids: map[string]bool{}}
	limit, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	w.check(err)
	queue, err := strconv.Atoi(strings.TrimSpace(string(limit)))
	w.check(err)

	w.write("a.tmp", "x")
	h := held{Watcher: sensorstest.Open[sensors.Watcher](t, watch.Open, w.dir, `{path: ., exclude: "*.tmp"}`), release: make(chan struct{})}
	w.Sink = sensorstest.Watch(t, h)
	w.NextReport()
	for range queue/4 + 1024 { // four notifications each
		w.rename("a.tmp", "b.tmp")
		w.rename("b.tmp", "a.tmp")
	}
	w.write("unannounced", "x")
	close(h.release)
	if e := w.NextEvent(); e.Name != "overflow" {
		t.Fatalf("got %+v, want an overflow", e)
	}
	w.expect("create unannounced")
}
