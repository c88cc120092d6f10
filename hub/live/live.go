// Package live joins a viewer's WebSocket to the pipe of a camera.live or
// screen.live call. It passes frames on and decodes no video; nodeproto/live.go
// has the conversation.
package live

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/coder/websocket"

	"tendril/hub/audit"
	"tendril/hub/calls"
	"tendril/internal/config"
	"tendril/nodeproto"
)

const (
	// MaxViewers is how many streams a hub carries.
	MaxViewers = 256
	// MaxPerNode leaves a node room for other commands.
	MaxPerNode = 32
	// maxEarly is how many frames a viewer may send before they can be passed on.
	maxEarly = 64
	// farewell is how long a node gets to end the call by itself once the viewer has left.
	farewell = 2 * time.Second
)

// Relay is safe for concurrent use.
type Relay struct {
	calls *calls.Service
	ice   nodeproto.LiveICE

	mu      sync.Mutex
	total   int
	viewers map[string]int // by node
}

// New returns a relay that section, the config's live section, sets up.
func New(section config.Section, calls *calls.Service) (*Relay, error) {
	ice, err := loadICE(section)
	return &Relay{calls: calls, ice: ice, viewers: map[string]int{}}, err
}

// Serve makes the call for a viewer, and tells them how it ended. A browser
// cannot read the answer to a refused upgrade, so every refusal comes this way.
func (r *Relay) Serve(ctx context.Context, viewer *websocket.Conn, request calls.Request) {
	viewer.SetReadLimit(1 + nodeproto.MaxLiveSignal)
	err := r.admit(request)
	if err == nil {
		err = r.call(ctx, viewer, request)
		r.leave(request.Node)
	}
	_ = show(viewer, nodeproto.LiveSignal{Type: "end", Error: nodeproto.AsError(err)}.Frame()) // they may have left
	_ = viewer.Close(websocket.StatusNormalClosure, "")
}

func (r *Relay) admit(request calls.Request) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case request.Command != nodeproto.CameraLive.Name && request.Command != nodeproto.ScreenLive.Name:
		return nodeproto.Refuse(nodeproto.CodeUnknownCommand, "%.80q is not live video; there are camera.live and screen.live", request.Command)
	case r.total >= MaxViewers:
		return nodeproto.Refuse(nodeproto.CodeBusy, "the hub already carries %d live streams, which is its limit", MaxViewers)
	case r.viewers[request.Node] >= MaxPerNode:
		return nodeproto.Refuse(nodeproto.CodeBusy, "the node already sends %d live streams, which is its limit", MaxPerNode)
	}
	r.total++
	r.viewers[request.Node]++
	return nil
}

func (r *Relay) leave(node string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.total--
	if r.viewers[node]--; r.viewers[node] == 0 {
		delete(r.viewers, node)
	}
}

func (r *Relay) call(ctx context.Context, viewer *websocket.Conn, request calls.Request) error {
	// Watching ends first, and closes the pipe. A node takes that as a normal
	// end, so the audit log does not show each viewer who leaves as a failure.
	calling, cancel := context.WithCancel(ctx)
	defer cancel()
	watching, stop := context.WithCancelCause(calling)
	defer stop(nil)
	context.AfterFunc(watching, func() { time.AfterFunc(farewell, cancel) })

	said := make(chan nodeproto.LiveFrame, maxEarly)
	go func() { stop(r.listen(watching, viewer, said)) }()
	request.Pipe = func(pipe io.ReadWriteCloser) {
		// The call's own entry is made when it ends, which may be an hour away.
		args, _ := json.Marshal(request.Args) // they have been checked
		r.calls.Audit.Record(audit.Entry{
			Action: "live.start", By: request.Caller.Name, Origin: request.Caller.Origin, Node: request.Node, Command: request.Command, Args: args,
		})
		go func() { stop(r.toViewer(viewer, pipe)) }()
		stop(r.toNode(watching, pipe, said))
	}
	err := r.calls.Run(calling, request).Err()
	if broken, ok := errors.AsType[*nodeproto.Error](context.Cause(watching)); ok && err == nil {
		return broken
	}
	return err
}

func (r *Relay) listen(ctx context.Context, viewer *websocket.Conn, said chan<- nodeproto.LiveFrame) error {
	for {
		// Ending a read's context would close the socket before the last word.
		_, frame, err := viewer.Read(context.WithoutCancel(ctx))
		if err == nil {
			frame, err = vet(r.ice, frame)
		}
		if err != nil {
			return err
		} else if frame == nil {
			continue
		}
		select {
		case said <- frame:
		case <-ctx.Done():
			return nil
		}
	}
}

func (r *Relay) greeting() nodeproto.LiveFrame {
	return nodeproto.LiveSignal{Type: "ice", LiveICE: r.ice}.Frame()
}

func (r *Relay) toNode(ctx context.Context, pipe io.Writer, said <-chan nodeproto.LiveFrame) error {
	for frame := r.greeting(); ; {
		if err := nodeproto.WriteLive(pipe, frame); err != nil {
			return err
		}
		select {
		case frame = <-said:
		case <-ctx.Done():
			return nil
		}
	}
}

func (r *Relay) toViewer(viewer *websocket.Conn, pipe io.Reader) error {
	err := show(viewer, r.greeting())
	for err == nil {
		var frame nodeproto.LiveFrame
		if frame, err = nodeproto.ReadLive(pipe, nodeproto.MaxLivePicture); err != nil {
			break
		}
		if frame, err = vet(r.ice, frame); frame != nil {
			err = show(viewer, frame)
		}
	}
	return err
}

func show(viewer *websocket.Conn, frame nodeproto.LiveFrame) error {
	ctx, cancel := context.WithTimeout(context.Background(), nodeproto.StreamStall)
	defer cancel()
	return viewer.Write(ctx, websocket.MessageBinary, frame)
}
