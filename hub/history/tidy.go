package history

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"tendril/internal/store"
	"tendril/nodeproto"
)

const (
	tidyEvery = time.Hour
	// rollupBytes ends a rollup's entry. With the most that one more raw entry can
	// add, it is still under the store's limit for a value.
	rollupBytes = 48 << 10
	// rollupProducer is the cursor, in a rollup's log, of the raw entries that it covers.
	rollupProducer = "raw"
	// Each start of a node is a new stream, whose cursor is needed only until the
	// node has had its last acknowledgement. A node sends its streams in order, so
	// only its latest can lack one, however long it has been away.
	streamsPerNode = 256
)

// Maintain rolls readings up and removes what has expired, until ctx ends.
// maxSize is the most bytes to keep, or zero for no limit.
func (s *Store) Maintain(ctx context.Context, keep Retention, maxSize int64, log *slog.Logger) {
	counted, round := time.Now(), Round(keep.Events, keep.Raw, keep.Minutes, keep.Hours)
	for pause := min(time.Minute, round); ; pause = round {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
		now := time.Now()
		meter, err := s.advanceMeter(now.Sub(counted), now)
		if err == nil {
			counted = now
		}
		// A full disk is when removing matters most.
		if err == nil || nodeproto.Is(err, nodeproto.CodeDiskFull) {
			cut := keep.cutoffs(meter, now)
			cut.maxSize = maxSize
			err = s.tidy(ctx, cut)
		}
		if err != nil && ctx.Err() == nil {
			log.Warn("cannot tidy the history", "error", err)
		}
	}
}

// tidy may be cut short anywhere, and picks up from there the next time.
func (s *Store) tidy(ctx context.Context, cut cutoffs) error {
	pinned, err := s.pinned()
	if err != nil {
		return err
	}
	var nodes []string
	problem := s.ledgers.Each("", func(node string, _ ledger) { nodes = append(nodes, node) })
	if cut.maxSize > 0 {
		problem = errors.Join(problem, s.squeeze(ctx, &cut, nodes, pinned))
	}
	problem = errors.Join(problem, s.removeEvents(ctx, cut, pinned), s.events.ForgetEach(streamsPerNode, nodeOf))
	for _, node := range nodes {
		cut := cut
		if _, keep := pinned[node]; keep {
			cut = cutoffs{now: cut.now}
		}
		// One node's trouble must not leave the others to grow without end.
		if err := s.tidyNode(ctx, node, cut); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil && problem == nil {
			problem = fmt.Errorf("%s: %w", node, err)
		}
	}
	return problem
}

// tidyNode removes before it rolls up. Samples thus stay for a round after their
// rollup is made, and a query that began before it still finds them.
func (s *Store) tidyNode(ctx context.Context, node string, cut cutoffs) error {
	l, err := s.ledger(node)
	if err != nil {
		return err
	}
	latest, through, err := s.catchUp(ctx, node, l)
	if err != nil {
		return err
	}
	summed, changed := l.Through, through > l.Through
	if changed {
		l.Latest, l.Through = latest.encode(), through
	}

	byMinute, minuteErr := s.rolledUp(minutes, node)
	byHour, hourErr := s.rolledUp(hours, node)
	if err := errors.Join(minuteErr, hourErr); err != nil {
		return err
	}
	ends := [tierCount]store.Offset{min(byMinute, byHour, summed), store.End, store.End}
	for t := range tierCount {
		var newest time.Time
		if ends[t], newest, err = expired(ctx, scan{log: s.log(t, node), last: ends[t]}, cut.readings[t], cut.now); err != nil {
			return err
		} else if newest.After(l.Removed[t]) {
			l.Removed[t], changed = newest, true
		}
	}
	// The ledger goes first, so that no query trusts a tier that has lost something.
	// On a full disk it has to wait for the next time that something expires.
	if changed {
		if err = s.ledgers.Put(node, l); err != nil && !nodeproto.Is(err, nodeproto.CodeDiskFull) {
			return err
		}
	}
	for t := range tierCount {
		if ends[t] > 0 {
			err = errors.Join(err, s.log(t, node).Trim(0, ends[t]))
		}
	}
	return errors.Join(err, s.rollUp(ctx, minutes, node, byMinute), s.rollUp(ctx, hours, node, byHour), s.log(raw, node).Forget(streamsPerNode))
}

// expired finds how far the start of a log is older than cutoff, and the date of
// the newest record in that. An entry from the future, made under a wrong clock,
// goes with those that come after it.
func expired(ctx context.Context, sc scan, cutoff, now time.Time) (through store.Offset, newest time.Time, err error) {
	err = sc.each(ctx, func(e entry) (bool, error) {
		if !e.newest.Before(cutoff) {
			return e.newest.After(now.Add(maxSkew)) && now.After(dawn), nil
		}
		if through = e.at; e.newest.After(newest) {
			newest = e.newest
		}
		return true, nil
	})
	return through, newest, err
}

// rolledUp is the offset of the last raw entry that a tier covers.
func (s *Store) rolledUp(t tier, node string) (store.Offset, error) {
	seq, err := s.log(t, node).Cursor(rollupProducer)
	return store.Offset(seq), err
}

// rollUp adds the raw entries after an offset to a tier. Each entry that it
// writes moves the tier's cursor in the same write, so none is counted twice.
func (s *Store) rollUp(ctx context.Context, t tier, node string, after store.Offset) error {
	sc, err := s.rawAfter(node, after)
	if err != nil {
		return err
	}
	g := newGrid(t.width(), 0)
	var samples []Sample
	return sc.each(ctx, func(e entry) (_ bool, err error) {
		if samples, err = e.samples(samples[:0]); err != nil {
			return false, err
		}
		for _, sample := range samples {
			g.addSample(sample)
		}
		if g.bytes >= rollupBytes || e.at == sc.last {
			_, err = s.log(t, node).Append(rollupProducer, uint64(e.at), encodeBuckets(g.list(), e.at))
			g = newGrid(t.width(), 0)
		}
		return true, err
	})
}
