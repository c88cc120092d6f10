package openclaw

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"
	"time"

	"tendril/hub/proxy"
	"tendril/nodeproto"
)

// hearWithin is how long a node has to show that it has read a cancellation.
const hearWithin = time.Second

// result is how a node says that an invocation ended.
type result struct {
	content
	ID    string
	OK    bool
	Error struct{ Code, Message string }
}

// invoke sends a command once, and waits for its result.
func (s *session) invoke(ctx context.Context, req proxy.Request) (proxy.Reply, error) {
	params, err := paramsOf(req.Action)
	if err != nil {
		return proxy.Reply{}, err
	}
	if err := s.awaitReady(ctx, req); err != nil {
		return proxy.Reply{}, err
	}
	id, results := rand.Text(), make(chan result, 1)
	s.waiting.Store(id, results)
	defer s.waiting.Delete(id)
	err = s.event("node.invoke.request", object{
		"id": id, "nodeId": s.deviceID, "command": req.Name, "paramsJSON": string(params), "timeoutMs": req.Timeout().Milliseconds(), "idempotencyKey": id,
	})
	if err != nil {
		return proxy.Reply{}, nodeproto.Lose(nodeproto.CodeOffline, "the link was lost while sending: %v", err)
	}
	select {
	case r := <-results:
		return r.reply(req.Spec)
	case <-ctx.Done():
	}

	// A stock node does not answer what it has cancelled. It does kill a program, but
	// of any other change nothing can be known.
	heard := s.cancel(id)
	switch {
	case len(results) > 0:
		return (<-results).reply(req.Spec)
	case !req.Changes || heard && req.Name == nodeproto.SystemRun.Name:
		return proxy.Reply{}, nodeproto.Fail(nodeproto.CodeCancelled, "%s was stopped", req.Name)
	default:
		return proxy.Reply{}, nodeproto.Lose(nodeproto.CodeCancelled, "%s may or may not have run", req.Name)
	}
}

// awaitReady keeps a change out of the socket of a frozen node, which has no notion
// of a deadline and would run it on waking.
func (s *session) awaitReady(ctx context.Context, req proxy.Request) error {
	ctx, cancel := context.WithDeadline(ctx, req.StartBy)
	defer cancel()
	select {
	case <-s.welcomed:
		if (!req.Changes || s.ping(ctx)) && ctx.Err() == nil {
			return nil
		}
	case <-ctx.Done():
	}
	return nodeproto.Refuse(nodeproto.CodeExpired, "the node did not answer within %v, so %s was not sent", nodeproto.StartWithin, req.Name)
}

// cancel reports whether the node has read the cancellation.
func (s *session) cancel(id string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), hearWithin)
	defer cancel()
	return s.event("node.invoke.cancel", object{"invokeId": id, "nodeId": s.deviceID}) == nil && s.ping(ctx)
}

// deliver ignores a result that nothing waits for: it is late, or a repeat.
func (s *session) deliver(params json.RawMessage) error {
	var r result
	if err := json.Unmarshal(params, &r); err != nil {
		return invalid(nil, "malformed result: %.200v", err)
	}
	if results, ok := s.waiting.LoadAndDelete(r.ID); ok {
		results.(chan result) <- r
	}
	return nil
}

func (r result) reply(spec *nodeproto.Spec) (proxy.Reply, error) {
	if r.OK {
		return unpack(spec, r.data())
	}
	const format = "the node says %.60s: %.500s"
	// Some nodes give the exact cause only as the first word of the message.
	word, _, _ := strings.Cut(r.Error.Message, ":")
	for _, cause := range []string{r.Error.Code, word} {
		switch {
		case cause == "SYSTEM_RUN_DENIED" || strings.HasSuffix(cause, "_DISABLED") || strings.HasSuffix(cause, "_PERMISSION_REQUIRED"):
			return proxy.Reply{}, nodeproto.Refuse(nodeproto.CodeDenied, format, r.Error.Code, r.Error.Message)
		case cause == "NODE_BACKGROUND_UNAVAILABLE":
			return proxy.Reply{}, nodeproto.Refuse(nodeproto.CodeUnavailable, format, r.Error.Code, r.Error.Message)
		}
	}
	return proxy.Reply{}, nodeproto.Fail(nodeproto.CodeFailed, format, r.Error.Code, r.Error.Message)
}
