package edge

import (
	"context"
	"log/slog"
	"time"
)

const (
	// maxUnlogged is how many lines may wait to be written. More are dropped.
	maxUnlogged = 1024
	flushWithin = time.Second
)

// detach returns a logger that never blocks: a full pipe, a paused terminal or a
// stalled disk must not hold up a sample or a halt. flush ends it.
func detach(log *slog.Logger) (_ *slog.Logger, flush func()) {
	lines, flushed := make(chan func(), maxUnlogged), make(chan struct{})
	go func() {
		defer close(flushed)
		for write := <-lines; write != nil; write = <-lines {
			write()
		}
	}()
	return slog.New(detached{log.Handler(), lines}), func() {
		go func() { lines <- nil }()
		select {
		case <-flushed:
		case <-time.After(flushWithin):
		}
	}
}

type detached struct {
	slog.Handler
	lines chan<- func()
}

func (d detached) Handle(ctx context.Context, record slog.Record) error {
	record = record.Clone()
	select {
	case d.lines <- func() { _ = d.Handler.Handle(ctx, record) }:
	default:
	}
	return nil
}

func (d detached) WithAttrs(attrs []slog.Attr) slog.Handler {
	return detached{d.Handler.WithAttrs(attrs), d.lines}
}

func (d detached) WithGroup(name string) slog.Handler {
	return detached{d.Handler.WithGroup(name), d.lines}
}
