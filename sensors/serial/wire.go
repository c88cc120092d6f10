package serial

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"tendril/sensors/lines"
	"tendril/sensors/share"
	"tendril/sensors/tty"
)

// settle is how long a port must be quiet after opening for its first line to
// count as whole.
const settle = 250 * time.Millisecond

var wires share.Pool[tty.Settings, *wire]

// wire is a port that devices share. It is opened on first use, and again after
// it has failed.
type wire struct {
	settings tty.Settings

	mu     sync.Mutex
	link   *link
	closed bool
}

func newWire(settings tty.Settings) *wire { return &wire{settings: settings} }

func (w *wire) connect() (*link, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.closed:
		return nil, errors.New("the device is closed")
	case w.link != nil && w.link.life.Err() == nil:
		return w.link, nil
	}
	port, err := w.settings.Open()
	if err != nil {
		return nil, err
	}
	time.Sleep(settle)
	early := make([]byte, 1)
	early = early[:port.Pending(early)]
	l := &link{port: port, name: w.settings.Port, turn: share.NewTurn(), listeners: map[*func(string)]bool{}}
	l.life, l.end = context.WithCancelCause(context.Background())
	go l.read(early)
	w.link = l
	return l, nil
}

func (w *wire) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed = true; w.link != nil {
		w.link.fail(errors.New("closed"))
	}
	return nil
}

// link is a port from when it is opened until it fails.
type link struct {
	port *tty.Port
	name string
	life context.Context
	end  context.CancelCauseFunc

	turn share.Turn
	step step // guarded by turn

	writing sync.Mutex

	mu        sync.Mutex
	listeners map[*func(string)]bool
	sent      int // counts writes
}

// read hands out lines. If early holds a byte, the instrument was already
// talking, and "21.5" may be the end of "-121.5".
func (l *link) read(early []byte) {
	partial := len(early) > 0
	l.fail(lines.Scan(io.MultiReader(bytes.NewReader(early), l.port), func(line string) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if !partial && line != "" {
			for hear := range l.listeners {
				(*hear)(line)
			}
		}
		partial = false
	}))
}

// fail frees the port before anyone can learn of it and open it again.
func (l *link) fail(err error) {
	l.port.Close()
	l.end(fmt.Errorf("%s was disconnected: %w", l.name, err))
}

// listen calls hear with each line, under l.mu, until stop returns.
func (l *link) listen(hear func(line string)) (stop func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.listeners[&hear] = true
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.listeners, &hear)
	}
}

func (l *link) send(text string) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	l.sent++
	l.mu.Unlock()
	_, err := io.WriteString(l.port, text)
	if err != nil {
		l.fail(err)
	}
	return err
}

// wait returns nil once done is ready, unless ctx or the link ends first.
func wait[T any](ctx context.Context, l *link, done <-chan T) error {
	select {
	case <-done:
		return nil
	case <-l.life.Done():
		return context.Cause(l.life)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
