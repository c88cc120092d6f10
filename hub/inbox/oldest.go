package inbox

import "time"

// BusySince is when the oldest message whose outcome is not stored yet was accepted, or else now.
func (in *Inbox) BusySince() time.Time {
	in.mu.Lock()
	defer in.mu.Unlock()
	oldest := time.Now()
	for _, t := range in.tickets {
		if t.record.Accepted.Before(oldest) {
			oldest = t.record.Accepted
		}
	}
	return oldest
}
