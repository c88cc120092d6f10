package mqttlink

import (
	"maps"
	"slices"
	"strings"

	mqtt "github.com/eclipse/paho.mqtt.golang"
)

// filtersAtOnce is how many filters one packet carries.
const filtersAtOnce = 100

// Listener hears the messages that match a filter, which has passed [CheckFilter].
type Listener struct {
	Filter string
	// Early has its retained message delivered before those of other listeners.
	Early bool
	// Hear is called for one message at a time, in order. It must not block.
	Hear func(*Message)

	// current is the connection on which it needs no more retained messages. They
	// come again whenever another listener joins, and may be older than what it has.
	current mqtt.Client
}

// Listen adds listeners, for this connection and all later ones. If the link is
// up, the broker has their subscriptions when it returns.
func (l *Link) Listen(listeners ...*Listener) {
	l.changing.Lock()
	defer l.changing.Unlock()
	l.mu.Lock()
	for _, listener := range listeners {
		l.routes.add(listener)
	}
	l.mu.Unlock()
	if c := l.conn.Load(); c != nil {
		l.subscribe(c, listeners)
	}
}

// Forget removes listeners. One may still hear a message that was on its way.
func (l *Link) Forget(listeners ...*Listener) {
	l.changing.Lock()
	defer l.changing.Unlock()
	var unused []string
	l.mu.Lock()
	for _, listener := range listeners {
		if l.routes.remove(listener, strings.Split(listener.Filter, "/")) {
			unused = append(unused, listener.Filter)
		}
	}
	l.mu.Unlock()
	if c := l.conn.Load(); c != nil {
		for filters := range slices.Chunk(unused, filtersAtOnce) {
			c.Unsubscribe(filters...)
		}
	}
}

// subscribe ends the connection if it fails. It needs l.changing.
func (l *Link) subscribe(c *conn, listeners []*Listener) {
	for _, early := range []bool{true, false} {
		wanted := map[string]bool{}
		for _, listener := range listeners {
			if listener.Early == early {
				wanted[listener.Filter] = true
			}
		}
		for filters := range slices.Chunk(slices.Sorted(maps.Keys(wanted)), filtersAtOnce) {
			request := map[string]byte{}
			for _, filter := range filters {
				request[filter] = 0
			}
			token := c.SubscribeMultiple(request, nil)
			if err := c.await(c.ctx, token); err != nil {
				c.end(err)
				return
			}
			for filter, code := range token.(*mqtt.SubscribeToken).Result() {
				if code > 2 {
					l.log.Warn("the broker refuses a subscription", "topic", filter)
				}
			}
		}
	}
}

func (l *Link) deliver(client mqtt.Client, received mqtt.Message) {
	message := &Message{Topic: received.Topic(), Payload: received.Payload(), Replayed: received.Retained() || received.Duplicate()}
	if wild(message.Topic) {
		return
	}
	var hearers []*Listener
	l.mu.Lock()
	l.routes.match(strings.Split(message.Topic, "/"), func(listener *Listener) {
		if !message.Replayed || listener.current != client {
			hearers = append(hearers, listener)
		}
		if !message.Replayed || !wild(listener.Filter) {
			listener.current = client
		}
	})
	l.mu.Unlock()
	for _, listener := range hearers {
		listener.Hear(message)
	}
}
