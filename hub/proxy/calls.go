package proxy

import (
	"bytes"
	"context"
	"io"
	"net"
	"time"

	"tendril/internal/bootclock"
	"tendril/internal/stall"
	"tendril/nodeproto"
)

// maxRunning is how many commands a node runs at once.
const maxRunning = 64

// run is a command that has been admitted.
type run struct {
	action nodeproto.Action
	cancel context.CancelCauseFunc
	done   chan struct{}
	lost   bool // set before done is closed: the node never said how it ended
}

// call starts a call or refuses it.
func (n *Node) call(call nodeproto.Call) error {
	ctx, r, err := n.admit(&call)
	go func() {
		var result nodeproto.Result
		if err == nil {
			result, err = n.execute(ctx, &call, r.action)
			n.finish(call.ID, r, nodeproto.AsError(err))
		}
		result.ID, result.Clock, result.Error = call.ID, bootclock.Now(), nodeproto.AsError(err)
		_ = n.tell(nodeproto.KindResult, result) // a failure closes the node
	}()
	return nil
}

func (n *Node) admit(call *nodeproto.Call) (context.Context, *run, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	action, rule, err := n.gate.Clear(n.manifest, call, bootclock.Now())
	switch {
	case err != nil:
		return nil, nil, err
	case n.halt.Halted && action.Changes:
		return nil, nil, nodeproto.ErrHalted
	case action.Name == nodeproto.SystemRun.Name && !rule.Unconfined:
		return nil, nil, nodeproto.Refuse(nodeproto.CodeDenied, "%s cannot confine a program, and no rule in the hub's guard section allows this one with `unconfined: true`", n.name)
	case len(n.runs) >= maxRunning:
		return nil, nil, nodeproto.Refuse(nodeproto.CodeBusy, "the node is already running %d commands", maxRunning)
	}
	ctx, cancel := context.WithCancelCause(n.ctx)
	n.runs[call.ID] = &run{action: action, cancel: cancel, done: make(chan struct{})}
	return ctx, n.runs[call.ID], nil
}

func (n *Node) finish(id uint64, r *run, failure *nodeproto.Error) {
	r.cancel(nil)
	r.lost = failure != nil && failure.Outcome == nodeproto.Unknown
	close(r.done)
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.runs, id)
}

func (n *Node) cancel(order nodeproto.Cancel) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if r := n.runs[order.ID]; r != nil {
		r.cancel(nodeproto.Refuse(nodeproto.CodeCancelled, "the command was cancelled"))
	}
	return nil
}

func (n *Node) execute(ctx context.Context, call *nodeproto.Call, action nodeproto.Action) (nodeproto.Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, action.Timeout(),
		nodeproto.Refuse(nodeproto.CodeTimeout, "%s took longer than its limit of %v", action.Name, action.Timeout()))
	defer cancel()
	req := Request{Action: action, StartBy: time.Now().Add(call.StartBy.Sub(bootclock.Now()))}
	if action.Piped {
		pipe, err := n.openPipe(call)
		if err != nil {
			return nodeproto.Result{}, err
		}
		context.AfterFunc(ctx, func() { _ = pipe.Close() })
		req.Pipe = pipe
	}
	reply, err := n.peer.Run(ctx, req)
	if err == nil {
		return n.pack(reply)
	} else if cause := context.Cause(ctx); cause != nil {
		// Say what stopped it, and keep the peer's word on how far it got.
		stopped := nodeproto.AsError(cause)
		stopped.Outcome, err = nodeproto.AsError(err).Outcome, stopped
	}
	return nodeproto.Result{}, err
}

// openPipe dials the call's stream as an edge would, but in memory.
func (n *Node) openPipe(call *nodeproto.Call) (io.ReadWriteCloser, error) {
	near, far := net.Pipe()
	go n.host.fleet.ServeStream(n.peer.Key, far)
	var answer nodeproto.StreamAnswer
	err := nodeproto.WriteFrame(near, nodeproto.StreamRequest{Version: nodeproto.Version, Kind: nodeproto.StreamPipe, Nonce: call.Nonce, Call: call.ID})
	if err == nil {
		err = nodeproto.ReadFrame(near, &answer)
	}
	if err == nil && answer.Error != nil {
		err = answer.Error
	}
	if err != nil {
		_ = near.Close()
		return nil, nodeproto.Refuse(nodeproto.CodeTransfer, "cannot reach the caller: %v", err)
	}
	// As on an edge, a caller who falls silent must not keep a camera running.
	return stall.Guard(near, nodeproto.StreamStall, nodeproto.StreamStall), nil
}

func (n *Node) pack(reply Reply) (nodeproto.Result, error) {
	data, err := nodeproto.Marshal(reply.Data)
	switch {
	case err != nil:
		return nodeproto.Result{}, err
	case len(data) > nodeproto.MaxData:
		return nodeproto.Result{}, nodeproto.Fail(nodeproto.CodeTooLarge, "the command ran, but its result is over the limit of %d bytes", nodeproto.MaxData)
	case reply.Media == nil:
		return nodeproto.Result{Data: data}, nil
	}
	media, err := n.host.fleet.Blobs.Put(bytes.NewReader(reply.Media), reply.MediaType)
	if err != nil {
		return nodeproto.Result{}, nodeproto.Fail(nodeproto.CodeTransfer, "the command ran, but its file could not be stored: %v", err)
	}
	return nodeproto.Result{Data: data, Media: &media}, nil
}
