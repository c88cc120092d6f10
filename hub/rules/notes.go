package rules

import (
	"strings"
	"time"

	"tendril/hub/history"
	"tendril/hub/rules/live"
	"tendril/internal/storm"
)

const (
	// maxNotes is how many of the rules' own events may wait for the disk.
	maxNotes      = 4096
	failedSuffix  = ".failed"
	stoppedSuffix = ".stopped"
)

// note has one of the rules' own events recorded.
func (r *Runner) note(name string, data map[string]any) {
	select {
	case r.notes <- storm.Event{Name: name, Data: data}:
	default:
		r.Log.Warn("a rule's event was not recorded: too many are waiting", "event", name)
	}
}

// sent reports whether an event is one that note recorded. A node may be called hub too.
func (r *Runner) sent(event history.Event) bool {
	id := strings.TrimSuffix(strings.TrimSuffix(event.Name, failedSuffix), stoppedSuffix)
	return event.Node == live.Hub && (r.byID[id] != nil || r.byID[event.Name] != nil)
}

// record writes the notes through storm control, as a node does its reflexes' events.
func (r *Runner) record() {
	filter, born := storm.New(storm.Limits{}), time.Now()
	for r.life.Err() == nil || len(r.notes) > 0 {
		var calm <-chan time.Time
		if next, stormy := filter.Next(); stormy {
			calm = time.After(next - time.Since(born))
		}
		select {
		case event := <-r.notes:
			events, _ := filter.Offer(event, time.Since(born))
			r.write(events)
		case <-calm:
			r.write(filter.Tick(time.Since(born)))
		case <-r.life.Done():
		}
	}
	r.write(filter.Flush())
}

func (r *Runner) write(events []storm.Event) {
	for _, event := range events {
		if err := r.History.Note(live.Hub, event.Name, event.Recorded()); err != nil {
			r.Log.Warn("a rule's event was not recorded", "event", event.Name, "error", err)
		}
	}
}
