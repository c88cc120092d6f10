// Package mqttlink keeps a connection to somebody else's MQTT broker.
//
// Sessions are clean and everything travels at QoS 0, so neither this side nor the
// broker ever holds a command back to deliver it late.
package mqttlink

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"

	"tendril/nodeproto"
)

const (
	// maxPacket is the largest message. A larger one ends the connection.
	maxPacket    = 4 << 20
	answerWithin = 10 * time.Second
	keepAlive    = 15 * time.Second
	firstBackoff = 100 * time.Millisecond
	lastBackoff  = 3 * time.Second
	// flushWithin is how long closing waits for what is being sent, in milliseconds.
	flushWithin = 250
)

// Link connects when it is first used, and again whenever it must, until it is
// closed. It is safe for concurrent use.
type Link struct {
	options *mqtt.ClientOptions
	log     *slog.Logger
	life    context.Context
	stop    context.CancelFunc
	start   func()
	running sync.WaitGroup
	tried   chan struct{} // closed once the first attempt has ended, either way
	conn    atomic.Pointer[conn]

	changing  sync.Mutex // serialises subscribing and telling the followers
	followers map[*func(bool)]bool

	mu     sync.Mutex
	routes routes
}

// conn is one connection. paho's own reconnecting would queue what is published meanwhile.
type conn struct {
	mqtt.Client
	ctx context.Context
	end context.CancelCauseFunc
}

// New checks opts, whose files are relative to dir. It does not connect.
func New(opts Options, dir string, log *slog.Logger) (*Link, error) {
	address, secure, err := opts.address()
	if err != nil {
		return nil, err
	} else if !secure && opts.CA+opts.Cert+opts.Key != "" {
		return nil, errors.New("ca, cert and key need a broker that starts with tls:// or wss://")
	}
	trust, err := opts.tls(dir)
	if err != nil {
		return nil, err
	}
	l := &Link{log: log.With("broker", address), tried: make(chan struct{}), followers: map[*func(bool)]bool{}}
	l.options = mqtt.NewClientOptions().AddBroker(address).SetTLSConfig(trust).SetUsername(opts.Username).SetPassword(opts.Password).
		SetClientID("tendril" + rand.Text()[:16]).SetProtocolVersion(4).SetCleanSession(true).SetAutoReconnect(false).
		SetKeepAlive(keepAlive).SetConnectTimeout(answerWithin).SetWriteTimeout(answerWithin).
		SetMaxIncomingPacketSize(maxPacket).SetOrderMatters(true).SetDefaultPublishHandler(l.deliver)
	l.life, l.stop = context.WithCancel(context.Background())
	l.start = sync.OnceFunc(func() { l.running.Go(l.keep) })
	return l, nil
}

// SetWill has the broker retain payload if the link is cut. Call it before any use.
func (l *Link) SetWill(topic, payload string) { l.options.SetWill(topic, payload, 0, true) }

// Follow tells follow whether the link is up, as soon as that is known and at each
// change. All listeners are subscribed by then. follow may only publish.
func (l *Link) Follow(follow func(up bool)) (cancel func()) {
	l.changing.Lock()
	defer l.changing.Unlock()
	l.followers[&follow] = true
	select {
	case <-l.tried:
		follow(l.conn.Load() != nil)
	default:
		l.start()
	}
	return func() {
		l.changing.Lock()
		defer l.changing.Unlock()
		delete(l.followers, &follow)
	}
}

// Publish writes a message now or never. Only the very first connection is waited
// for, and only until ctx ends.
func (l *Link) Publish(ctx context.Context, topic, payload string, retain bool) error {
	l.start()
	select {
	case <-l.tried:
	case <-ctx.Done():
	}
	c := l.conn.Load()
	if c == nil || ctx.Err() != nil {
		return nodeproto.Refuse(nodeproto.CodeUnavailable, "the MQTT broker is not connected")
	}
	return c.await(ctx, c.Publish(topic, 0, retain, payload))
}

// Close disconnects.
func (l *Link) Close() {
	l.stop()
	l.running.Wait()
}

func (l *Link) keep() {
	for backoff, lastReason := firstBackoff, ""; ; backoff = min(2*backoff, lastBackoff) {
		started := time.Now()
		err := l.connect()
		if l.life.Err() != nil {
			return
		}
		if time.Since(started) > 2*answerWithin {
			backoff, lastReason = firstBackoff, ""
		}
		if err.Error() != lastReason {
			lastReason = err.Error()
			l.log.Warn("not connected to the MQTT broker; will keep trying", "reason", err)
		}
		select {
		case <-time.After(backoff):
		case <-l.life.Done():
			return
		}
	}
}

// connect returns why the connection failed or ended.
func (l *Link) connect() error {
	c := &conn{}
	c.ctx, c.end = context.WithCancelCause(l.life)
	defer c.end(nil)
	c.Client = mqtt.NewClient(l.options.SetConnectionLostHandler(func(_ mqtt.Client, err error) { c.end(fmt.Errorf("connection lost: %w", err)) }))
	defer c.Disconnect(flushWithin)
	defer l.become(nil)
	if err := c.await(c.ctx, c.Connect()); err != nil {
		return err
	}
	l.log.Info("connected to the MQTT broker")
	l.become(c)
	<-c.ctx.Done()
	return context.Cause(c.ctx)
}

// become makes c the connection, which is nil for none.
func (l *Link) become(c *conn) {
	l.changing.Lock()
	defer l.changing.Unlock()
	before := l.conn.Swap(c)
	select {
	case <-l.tried:
		if before == c {
			return
		}
	default:
		close(l.tried)
	}
	if c != nil {
		var all []*Listener
		l.mu.Lock()
		l.routes.each(func(listener *Listener) { all = append(all, listener) })
		l.mu.Unlock()
		l.subscribe(c, all)
	}
	for follow := range l.followers {
		(*follow)(c != nil)
	}
}

func (c *conn) await(ctx context.Context, token mqtt.Token) error {
	select {
	case <-token.Done():
		return token.Error()
	case <-time.After(answerWithin):
		return fmt.Errorf("the broker did not answer within %v", answerWithin)
	case <-c.ctx.Done():
		return context.Cause(c.ctx)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
