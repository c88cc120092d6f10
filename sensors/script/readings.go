package script

import (
	"context"
	"io"

	"tendril/internal/sandbox"
	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/child"
	"tendril/sensors/lines"
)

// poll is a program that prints its readings and exits.
type poll struct {
	*program
	*lines.Gauge
}

func (p poll) Read(ctx context.Context) (sensors.Values, error) {
	values, err := p.read(ctx)
	if err != nil {
		return nil, unavailable(err)
	}
	return values, nil
}

func (p poll) read(ctx context.Context) (sensors.Values, error) {
	run, remove, err := p.prepare()
	if err != nil {
		return nil, err
	}
	defer remove()
	result, err := p.capture(ctx, run)
	if err == nil {
		err = whole(result)
	}
	if err == nil {
		err = p.TakeAll(result.Stdout)
	}
	if err != nil {
		return nil, err
	}
	return p.Values()
}

// whole refuses output that may have been cut in the middle of a value.
func whole(result child.Result) error {
	if result.Truncated && len(result.Stdout) == child.MaxOutput {
		return nodeproto.Fail(nodeproto.CodeTooLarge, "the program printed more than the limit of %d bytes", child.MaxOutput)
	}
	return nil
}

// stream is a program that keeps running and printing lines.
type stream struct {
	*program
	*lines.Gauge
}

// Watch fails even if the program exits with code 0, so that it is started again.
func (s stream) Watch(ctx context.Context, sink sensors.Sink) error {
	run, remove, err := s.prepare()
	if err != nil {
		return unavailable(err)
	}
	defer remove()
	output, stdout := io.Pipe()
	var stderr child.Capped
	run.Stdout, run.Stderr = stdout, &stderr
	go func() {
		code, err := sandbox.Run(ctx, run)
		if err == nil {
			err = s.exited(code, stderr.String())
		}
		stdout.CloseWithError(err)
	}()
	return unavailable(s.Follow(sink, func(each func(string)) error { return lines.Scan(output, each) }))
}

func unavailable(err error) error { return nodeproto.Fail(nodeproto.CodeUnavailable, "%v", err) }
