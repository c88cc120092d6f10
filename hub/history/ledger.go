package history

import (
	"fmt"
	"time"

	"tendril/internal/store"
)

// ledger is what is stored about a node's readings, beside their logs.
type ledger struct {
	Format int `json:"format"`
	// Latest is an entry with the last sample of each reading in the raw log, up
	// to Through. It outlives those samples.
	Latest  []byte       `json:"latest,omitempty"`
	Through store.Offset `json:"through,omitempty"`
	// Removed is, for each tier, the date of the newest sample that has expired from it.
	Removed [tierCount]time.Time `json:"removed,omitzero"`
}

func (s *Store) ledger(node string) (ledger, error) {
	l, found, err := s.ledgers.Get(node)
	if err == nil && found && l.Format != format {
		err = fmt.Errorf("the history of %s has format %d and this program reads %d: it was written by a newer Tendril", node, l.Format, format)
	}
	return l, err
}

// list gives a node its ledger, by which tidying finds it even once it is revoked.
func (s *Store) list(node string) error {
	if l, err := s.ledger(node); err != nil || l.Format != 0 {
		return err
	}
	return s.ledgers.Put(node, ledger{Format: format})
}

// finest is the finest tier that still has everything from since on, or else the coarsest.
func (l ledger) finest(since time.Time) tier {
	t := raw
	for t < hours && !l.Removed[t].IsZero() && !since.After(l.Removed[t]) {
		t++
	}
	return t
}
