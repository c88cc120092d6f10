package outgoing

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tendril/hub/channels"
)

func (q *Queue) enqueue(letter Delivery) {
	lane := letter.Channel + ":" + letter.To
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting[letter.Channel]++
	if q.lanes[lane] = append(q.lanes[lane], letter); len(q.lanes[lane]) == 1 && q.life.Err() == nil {
		q.busy.Go(func() { q.drain(lane, letter) })
	}
}

func (q *Queue) drain(lane string, letter Delivery) {
	for q.deliver(letter) {
		q.mu.Lock()
		q.waiting[letter.Channel]--
		rest := q.lanes[lane][1:]
		if q.lanes[lane] = rest; len(rest) == 0 {
			delete(q.lanes, lane)
		}
		q.mu.Unlock()
		if len(rest) == 0 {
			return
		}
		letter = rest[0]
	}
}

// deliver brings a letter to a final state, or returns false if the hub stops first.
func (q *Queue) deliver(delivery Delivery) bool {
	letter := delivery.Letter
	for pause := firstRetry; ; pause = min(2*pause, lastRetry) {
		tried := delivery.Error != ""
		var changed <-chan struct{}
		if line, ok := q.Senders()[letter.Channel].(*Line); ok {
			_, changed = line.state()
		}
		asked := q.attempt(&delivery)
		if asked > 0 {
			changed = nil
		}
		if delivery.State == Waiting && q.life.Err() != nil {
			return false
		}
		// An error's text can differ each time, so only the first and the last are kept.
		if delivery.State != Waiting || !tried {
			if err := q.table.Put(letter.ID, delivery); err != nil || delivery.State != Delivered {
				q.log.Warn("trouble with a delivery", "id", letter.ID, "channel", letter.Channel, "state", delivery.State, "reason", delivery.Error, "store", err)
			}
		}
		if delivery.State != Waiting {
			return true
		}
		select {
		case <-time.After(max(pause, min(asked, longestWait))):
		case <-changed:
		case <-q.life.Done():
			return false
		}
	}
}

// attempt returns the pause that the platform asks for, if any.
func (q *Queue) attempt(delivery *Delivery) time.Duration {
	if time.Since(delivery.Time) > expiresAfter || !delivery.Expires.IsZero() && time.Now().After(delivery.Expires) {
		delivery.State = Expired
		return 0
	}
	err := q.send(q.life, delivery, func(sent int) {
		delivery.Sent = sent
		_ = q.table.Put(delivery.ID, *delivery) // at worst, a part is repeated after a crash
	})
	switch {
	case err == nil:
		// Only the id has to be remembered.
		*delivery = Delivery{Letter: channels.Letter{ID: delivery.ID, Time: delivery.Time}, State: Delivered}
	case errors.Is(err, channels.ErrRejected):
		delivery.State, delivery.Error = Rejected, err.Error()
	default:
		delivery.Error = err.Error()
	}
	return channels.Wait(err)
}

func (q *Queue) send(ctx context.Context, delivery *Delivery, progress func(sent int)) error {
	switch sender := q.Senders()[delivery.Channel].(type) {
	case nil:
		return fmt.Errorf("%w: the channel is no longer configured", channels.ErrRejected)
	case *Line:
		return sender.resume(ctx, delivery.Letter, delivery.Sent, progress)
	default:
		if err := q.MaySend(); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, sendWithin)
		defer cancel()
		return sender.Send(ctx, delivery.Letter)
	}
}
