// Package cable is a network link that can be cut, stalled, delayed and throttled.
package cable

import (
	"net"
	"sync"
	"time"
)

// Condition is how the link behaves, in both directions.
type Condition struct {
	// Cut closes every connection, and refuses new ones.
	Cut bool
	// Stalled holds all bytes back with no sign to either end, as a dead router does.
	Stalled bool
	// Delay is added each way.
	Delay time.Duration
	// BytesPerSecond limits each connection, if it is not zero.
	BytesPerSecond int
	// CutAfter closes each connection once it has carried this many bytes one way.
	CutAfter int
}

// Cable relays TCP connections to one address. It is safe for concurrent use.
type Cable struct {
	listener net.Listener
	target   string

	mu        sync.Mutex
	changed   *sync.Cond
	condition Condition
	open      map[net.Conn]bool
}

// Lay starts a cable from a free loopback port to target.
func Lay(target string) (*Cable, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	c := &Cable{listener: listener, target: target, open: map[net.Conn]bool{}}
	c.changed = sync.NewCond(&c.mu)
	go c.accept()
	return c, nil
}

// Addr is the cable's near end.
func (c *Cable) Addr() string { return c.listener.Addr().String() }

// Set changes how the link behaves.
func (c *Cable) Set(condition Condition) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.condition = condition; condition.Cut {
		for conn := range c.open {
			_ = conn.Close()
		}
		clear(c.open)
	}
	c.changed.Broadcast()
}

// Close cuts the link for good.
func (c *Cable) Close() {
	_ = c.listener.Close()
	c.Set(Condition{Cut: true})
}

func (c *Cable) accept() {
	for {
		near, err := c.listener.Accept()
		if err != nil {
			return
		}
		go c.relay(near)
	}
}

func (c *Cable) relay(near net.Conn) {
	defer near.Close()
	far, err := net.Dial("tcp", c.target)
	if err != nil {
		return
	}
	defer far.Close()
	c.mu.Lock()
	cut := c.condition.Cut
	c.open[near], c.open[far] = true, true
	c.mu.Unlock()
	if !cut {
		ended := make(chan struct{}, 2)
		go c.carry(near, far, ended)
		go c.carry(far, near, ended)
		<-ended
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.open, near)
	delete(c.open, far)
}

type packet struct {
	bytes []byte
	sent  time.Time
}

// carry reads ahead of its writes, so that a delay does not also limit the rate.
func (c *Cable) carry(from, to net.Conn, ended chan<- struct{}) {
	underWay := make(chan packet, 64)
	go func() {
		defer close(underWay)
		for {
			buffer := make([]byte, 16<<10)
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			underWay <- packet{buffer[:n], time.Now()}
		}
	}()
	carried := 0
	for p := range underWay {
		condition := c.awaitFlow()
		time.Sleep(time.Until(p.sent.Add(condition.Delay)))
		if condition.BytesPerSecond > 0 {
			time.Sleep(time.Duration(len(p.bytes)) * time.Second / time.Duration(condition.BytesPerSecond))
		}
		_, err := to.Write(p.bytes)
		if carried += len(p.bytes); err != nil || condition.CutAfter > 0 && carried >= condition.CutAfter {
			break
		}
	}
	c.awaitFlow() // a stalled link does not pass on a hang-up either
	ended <- struct{}{}
	for range underWay { // lets the reader finish
	}
}

func (c *Cable) awaitFlow() Condition {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.condition.Stalled {
		c.changed.Wait()
	}
	return c.condition
}
