// Package live is the node's side of the conversation with one viewer, which
// nodeproto/live.go describes.
package live

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"tendril/nodeproto"
	"tendril/sensors/video/rendition"
)

// maxSignals is how many answers and candidates may wait for the direct path.
const maxSignals = 64

var errLeft = errors.New("the viewer has left")

// viewer is one conversation. The first failure of any of its parts ends it.
type viewer struct {
	renditions *rendition.Set
	end        context.CancelCauseFunc
	parts      sync.WaitGroup

	writing sync.Mutex
	pipe    io.ReadWriter

	window  window
	signals chan nodeproto.LiveSignal // for the direct path
}

// Serve shows video to whoever is at the other end of pipe, until they leave,
// the source fails or ctx ends. It closes the pipe.
func Serve(ctx context.Context, pipe io.ReadWriteCloser, renditions *rendition.Set) error {
	life, end := context.WithCancelCause(ctx)
	v := &viewer{renditions: renditions, end: end, pipe: pipe, window: newWindow(), signals: make(chan nodeproto.LiveSignal, maxSignals)}
	v.parts.Go(func() { end(v.listen(life)) })
	v.parts.Go(func() { v.ping(life) })
	<-life.Done()
	_ = pipe.Close()
	v.parts.Wait()
	if err := context.Cause(life); !errors.Is(err, errLeft) {
		return err
	}
	return ctx.Err() // a halt closes the pipe too
}

func (v *viewer) listen(ctx context.Context) error {
	relaying, stopRelaying := context.WithCancel(ctx)
	defer stopRelaying()
	var ice nodeproto.LiveICE
	for started := false; ; {
		frame, err := nodeproto.ReadLive(v.pipe, nodeproto.MaxLiveSignal)
		if err != nil {
			return explain(err)
		}
		signal, err := frame.Signal()
		if err != nil {
			return err
		}
		switch signal.Type {
		case "ice":
			ice = signal.LiveICE
		case "start":
			if !started {
				started = true
				v.start(ctx, relaying, signal, ice)
			}
		case "got":
			v.window.received()
		case "direct":
			stopRelaying()
		case "answer", "candidate":
			select {
			case v.signals <- signal:
			default: // at worst, the relay goes on
			}
		}
	}
}

// start seeks the direct path only once the first picture is on its way, so as
// not to delay that.
func (v *viewer) start(ctx, relaying context.Context, wish nodeproto.LiveSignal, ice nodeproto.LiveICE) {
	v.parts.Go(func() {
		err := v.relay(relaying, wish.Relay, func() {
			if len(wish.Direct) > 0 && !ice.RelayOnly {
				v.parts.Go(func() {
					// While the relay runs, the viewer can do without.
					if err := v.direct(ctx, wish.Direct, ice); err != nil && relaying.Err() != nil {
						v.end(err)
					}
				})
			}
		})
		if relaying.Err() == nil {
			v.end(err)
		}
	})
}

func (v *viewer) ping(ctx context.Context) {
	for tick := time.Tick(nodeproto.LivePing); ; {
		select {
		case <-tick:
			v.send(nodeproto.LiveSignal{Type: "ping"}.Frame())
		case <-ctx.Done():
			return
		}
	}
}

func (v *viewer) send(frame nodeproto.LiveFrame) {
	v.writing.Lock()
	defer v.writing.Unlock()
	if err := nodeproto.WriteLive(v.pipe, frame); err != nil {
		v.end(explain(err))
	}
}

// explain tells a viewer who left, in whatever way, from one who broke the rules or froze.
func explain(err error) error {
	if _, ours := errors.AsType[*nodeproto.Error](err); ours {
		return err
	}
	if problem, ok := errors.AsType[net.Error](err); ok && problem.Timeout() {
		return nodeproto.Fail(nodeproto.CodeTimeout, "the viewer was silent for %v", nodeproto.StreamStall)
	}
	return errLeft
}
