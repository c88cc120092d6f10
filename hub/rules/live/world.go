package live

import (
	"context"
	"iter"
	"log/slog"
	"math"
	"time"

	"tendril/hub/calls"
	"tendril/hub/fleet"
	"tendril/hub/history"
	"tendril/internal/schedule"
	"tendril/internal/store"
)

// Late is the age past which a sample or an event is news of the past, which
// nothing may act on as if it were happening now.
const Late = 5 * time.Second

// Age is how old a record is. One whose date is a guess counts as old, since it
// may be from before its node last lost power.
func Age(date time.Time, estimated bool) time.Duration {
	if estimated {
		return undated
	}
	return time.Since(date)
}

const undated = time.Duration(math.MaxInt64)

// HowLate words an [Age].
func HowLate(age time.Duration) string {
	if age == undated {
		return "with no date to go by"
	}
	return age.Round(time.Second).String() + " late"
}

// Fleet is the part of [fleet.Fleet] that rules and alerts use.
type Fleet interface {
	Get(name string) (fleet.Node, error)
	List(labels ...string) []fleet.Node
}

// History is the part of [history.Store] that they use.
type History interface {
	Latest(node string) []history.Sample
	Head() store.Offset
	Follow(ctx context.Context, after store.Offset) iter.Seq2[[]history.Event, error]
	Note(node, name string, data any) error
}

// World is the hub, as rules and alerts see it.
type World struct {
	Fleet   Fleet
	History History
	Call    func(context.Context, calls.Request) calls.Result
	Store   *store.DB
	Log     *slog.Logger
	Zone    *time.Location
	// Position may be nil.
	Position *schedule.Position
}

// Described reports whether a node has ever said what it offers.
func Described(node fleet.Node) bool { return node.Manifest != nil && len(node.Manifest.Commands) > 0 }

// Status is how a rule or an alert in the hub's config stands.
type Status struct {
	ID string `json:"id"`
	// Kind is "rule" or "alert".
	Kind string `json:"kind"`
	// Status is idle, waiting, active, unconfirmed, unavailable, stopped or pending.
	Status string `json:"status"`
	// Problem says what is keeping it from working.
	Problem string `json:"problem,omitempty"`
}
