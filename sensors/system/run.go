package system

import (
	"cmp"
	"context"
	"time"

	"tendril/internal/sandbox"
	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/child"
)

const (
	defaultTimeoutMs = 30_000
	maxTimeoutMs     = 600_000
)

type runner struct{ policy sandbox.Policy }

func (r runner) run(ctx context.Context, args nodeproto.SystemRunArgs, req sensors.Request) (sensors.Reply, error) {
	if args.TimeoutMs < 0 || args.TimeoutMs > maxTimeoutMs {
		return sensors.Reply{}, nodeproto.Refuse(nodeproto.CodeBadArgs, "timeoutMs must be from 1 to %d", maxTimeoutMs)
	}
	command, remove, err := child.Prepare()
	if err != nil {
		return sensors.Reply{}, err
	}
	defer remove()
	command.Argv, command.Policy, command.Unconfined = args.Command, r.policy, req.Unconfined
	if args.Stdin != nil {
		input, err := req.Fetch(ctx, *args.Stdin)
		if err != nil {
			return sensors.Reply{}, nodeproto.Refuse(nodeproto.CodeTransfer, "stdin: %v", err)
		}
		defer input.Close()
		command.Stdin = input
	}
	result, err := child.Capture(ctx, command, time.Duration(cmp.Or(args.TimeoutMs, defaultTimeoutMs))*time.Millisecond)
	if nodeproto.Is(err, nodeproto.CodeDenied) {
		err = nodeproto.Refuse(nodeproto.CodeDenied, "%v; to run it anyway, its guard rule needs `unconfined: true`", err)
	}
	if err != nil {
		return sensors.Reply{}, err
	}
	return sensors.Reply{Data: result}, nil
}
