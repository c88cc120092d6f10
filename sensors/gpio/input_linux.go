package gpio

import (
	"context"
	"time"

	"github.com/warthog618/go-gpiocdev"

	"tendril/nodeproto"
	"tendril/sensors"
)

const (
	// backlog is how many edges the kernel keeps while the node is busy. It allows no more.
	backlog = 1024
	// checkEvery is how often a quiet line is read, to learn whether its chip is still there.
	checkEvery = time.Second
)

// input reports its level at every edge.
type input struct {
	line
	debounce time.Duration
}

func (input) Fields() []nodeproto.Field {
	return []nodeproto.Field{{Name: "value", Type: nodeproto.Boolean}}
}

func (in input) Watch(ctx context.Context, sink sensors.Sink) error {
	ctx, stop := context.WithCancel(ctx)
	changes := make(chan bool)
	held, err := in.listen(gpiocdev.WithBothEdges, func(e gpiocdev.LineEvent) {
		select {
		case changes <- e.Type == gpiocdev.LineEventRisingEdge:
		case <-ctx.Done():
		}
	})
	if err != nil {
		stop()
		return err
	}
	defer held.Close()
	defer stop() // first, because Close waits for the handler

	level, err := held.Value()
	if err != nil {
		return in.lost(err)
	}
	active := level == 1
	sink.Report(sensors.Values{"value": active})
	for check := time.Tick(checkEvery); ; {
		select {
		case now := <-changes:
			// The kernel reads the level after the interrupt. If it has not
			// changed, a whole pulse went by in between.
			if now == active {
				sink.Report(sensors.Values{"value": !now})
			}
			active = now
			sink.Report(sensors.Values{"value": active})
		case <-check:
			if _, err := held.Value(); err != nil {
				return in.lost(err)
			}
		case <-ctx.Done():
			return nil
		}
	}
}

func (in input) listen(edge gpiocdev.LineEdge, handler gpiocdev.EventHandler) (*gpiocdev.Line, error) {
	options := []gpiocdev.LineReqOption{gpiocdev.AsInput, edge, handler, gpiocdev.WithEventBufferSize(backlog)}
	if in.debounce > 0 {
		options = append(options, gpiocdev.WithDebounce(in.debounce))
	}
	return in.request(options...)
}
