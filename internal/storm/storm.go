// Package storm keeps a noisy source from flooding whoever listens to it: it
// drops repeats of an event, and merges a burst into one summary.
//
// It has no clock and no goroutines. Times are readings of any monotonic clock.
package storm

import (
	"cmp"
	"maps"
	"time"
)

// Overflow names the summary of events that came while too many other names
// were being counted.
const Overflow = "storm"

// Limits tune a [Filter]. A zero field takes its default.
type Limits struct {
	// Burst events of one name pass in each Window: 10 in 10 seconds by default.
	Burst  int
	Window time.Duration
	// Names is how many names are counted at once, 1024 by default. Events with
	// further names are merged under [Overflow].
	Names int
	// An id is remembered until it has not been seen for Memory, 10 minutes by
	// default, or IDs newer ones have been, 4096 by default.
	Memory time.Duration
	IDs    int
}

// Event is something that happened, or a summary of several.
type Event struct {
	Name string
	// ID, if not empty, makes all events of this name that share it one event.
	ID   string
	Data map[string]any
	// Merged is how many events a summary stands for, and zero otherwise. A
	// summary has the Data of the last of them.
	Merged int
}

// Recorded returns the data to record: a copy of Data, with count and merged in a summary.
func (e Event) Recorded() map[string]any {
	data := map[string]any{}
	if maps.Copy(data, e.Data); e.Merged > 0 {
		data["count"], data["merged"] = e.Merged, true
	}
	return data
}

// Filter is storm control for one source. It is not safe for concurrent use.
type Filter struct {
	limits Limits
	seen   *recent
	bursts map[string]*burst
	queue  []*burst // windows are all equally long, so they end in this order
}

type burst struct {
	ends    time.Duration
	passes  int // how many more events may pass
	summary Event
}

// New returns a filter that has seen nothing.
func New(limits Limits) *Filter {
	limits.Burst = cmp.Or(limits.Burst, 10)
	limits.Window = cmp.Or(limits.Window, 10*time.Second)
	limits.Names = cmp.Or(limits.Names, 1024)
	return &Filter{
		limits: limits,
		seen:   newRecent(cmp.Or(limits.IDs, 4096), cmp.Or(limits.Memory, 10*time.Minute)),
		bursts: map[string]*burst{},
	}
}

// Offer returns what to send on: any summaries that are due, and then event
// unless it is a repeat or was merged. Reflexes should hear every event that is
// not a repeat, merged or not.
func (f *Filter) Offer(event Event, now time.Duration) (send []Event, repeat bool) {
	send = f.Tick(now)
	if event.ID != "" && f.seen.touch(event.Name, event.ID, now) {
		return send, true
	}
	b := f.burstOf(event.Name, now)
	if b.passes > 0 {
		b.passes--
		return append(send, event), false
	}
	b.summary.Merged++
	b.summary.Data = event.Data
	return send, false
}

func (f *Filter) burstOf(name string, now time.Duration) *burst {
	passes := f.limits.Burst
	if f.bursts[name] == nil && len(f.bursts) >= f.limits.Names {
		name, passes = Overflow, 0
	}
	if f.bursts[name] == nil {
		f.open(name, passes, now)
	}
	return f.bursts[name]
}

func (f *Filter) open(name string, passes int, now time.Duration) {
	b := &burst{ends: now + f.limits.Window, passes: passes, summary: Event{Name: name}}
	f.bursts[name], f.queue = b, append(f.queue, b)
}

// Tick returns the summaries of the windows that have ended.
func (f *Filter) Tick(now time.Duration) (summaries []Event) {
	for len(f.queue) > 0 && f.queue[0].ends <= now {
		b := f.queue[0]
		f.queue[0], f.queue = nil, f.queue[1:]
		delete(f.bursts, b.summary.Name)
		if b.summary.Merged > 0 {
			summaries = append(summaries, b.summary)
			// Until a whole window has been quiet, the storm is not over.
			if now < b.ends+f.limits.Window {
				f.open(b.summary.Name, 0, now)
			}
		}
	}
	return summaries
}

// Next returns when Tick should be called, if ever.
func (f *Filter) Next() (time.Duration, bool) {
	if len(f.queue) == 0 {
		return 0, false
	}
	return f.queue[0].ends, true
}

// Flush returns the summaries that are not due yet, for a source that is closing.
func (f *Filter) Flush() (summaries []Event) {
	for _, b := range f.queue {
		if b.summary.Merged > 0 {
			summaries = append(summaries, b.summary)
		}
	}
	f.queue = nil
	clear(f.bursts)
	return summaries
}
