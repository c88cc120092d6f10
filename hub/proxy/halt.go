package proxy

import (
	"context"
	"fmt"
	"time"

	"tendril/internal/bootclock"
	"tendril/nodeproto"
)

// stopWithin is how long a halt waits for the changes that it cancelled to end.
const stopWithin = 2 * time.Second

// obey needs no disk: the fleet stores halts, and states them first on every link.
func (n *Node) obey(state nodeproto.State) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	fresh := state.Halt.Halted && state.Halt != n.halt
	if n.halt = n.halt.Merge(state.Halt); fresh || !n.halt.Halted {
		n.stopped = nil
	}
	if fresh {
		for _, r := range n.runs {
			r.cancel(nodeproto.ErrHalted)
			if r.action.Changes {
				n.stopped = append(n.stopped, r)
			}
		}
	}
	go n.confirm(n.halt, n.stopped)
	return nil
}

// confirm answers a state once the changes that it stopped have ended.
func (n *Node) confirm(halt nodeproto.Halt, stopped []*run) {
	<-n.greeted
	ctx, cancel := context.WithTimeout(n.ctx, stopWithin)
	defer cancel()
	status := nodeproto.Status{Halt: halt}
	for _, r := range stopped {
		select {
		case <-r.done:
			if !r.lost {
				continue
			}
		case <-ctx.Done():
		}
		status.Problem = fmt.Sprintf("the hub refuses it changes, but it has not said that %s stopped", r.action.Name)
	}

	n.confirming.Lock()
	defer n.confirming.Unlock()
	n.mu.Lock()
	current := n.halt == halt
	n.mu.Unlock()
	if current { // else a newer state has its own answer
		status.Clock = bootclock.Now()
		_ = n.tell(nodeproto.KindStatus, status) // a failure closes the node
	}
}
