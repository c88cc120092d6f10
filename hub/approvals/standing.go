package approvals

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"tendril/hub/access"
	"tendril/hub/audit"
	"tendril/nodeproto"
	"tendril/nodeproto/guard"
)

// MaxPeriod is the longest that a standing approval lasts.
const MaxPeriod = 365 * 24 * time.Hour

// Scope is a set of medium-tier commands. Each name may be a pattern, such as "lab-*".
type Scope struct {
	Node     string   `json:"node"`
	Commands []string `json:"commands"`
	// Device is empty for every device.
	Device string `json:"device,omitempty"`
}

// Standing is an owner's yes to everything in a scope, for a time.
type Standing struct {
	ID string `json:"id"`
	Scope
	By      string    `json:"by"`
	Expires time.Time `json:"expires"`
}

func (s Standing) String() string {
	on := s.Node
	if s.Device != "" {
		on = s.Device + " of " + s.Node
	}
	return fmt.Sprintf("%s on %s until %s", strings.Join(s.Commands, ", "), on, s.Expires.Format(time.RFC3339))
}

func (r Request) canStand() bool { return r.Tier == nodeproto.Medium && !r.Lasting }

func checkPeriod(period time.Duration) error {
	if period <= 0 || period > MaxPeriod {
		return nodeproto.Refuse(nodeproto.CodeBadRequest, "a standing approval needs a period, of %d days at most", MaxPeriod/(24*time.Hour))
	}
	return nil
}

// Allow makes a standing approval.
func (b *Board) Allow(by access.Caller, scope Scope, period time.Duration) (Standing, error) {
	if err := errors.Join(by.MustBePerson("give a standing approval"), checkPeriod(period)); err != nil {
		return Standing{}, err
	}
	if scope.Node == "" || len(scope.Commands) == 0 || slices.Contains(scope.Commands, "") {
		return Standing{}, nodeproto.Refuse(nodeproto.CodeBadRequest, "a standing approval needs a node and at least one command")
	}
	if err := guard.CheckPatterns(slices.Concat(scope.Commands, []string{scope.Node, scope.Device})...); err != nil {
		return Standing{}, nodeproto.Refuse(nodeproto.CodeBadRequest, "%v", err)
	}
	standing := Standing{ID: NewID(), Scope: scope, By: by.Name, Expires: time.Now().Add(period).UTC()}
	if err := b.standing.Put(standing.ID, standing); err != nil {
		return Standing{}, err
	}
	b.audit.Record(audit.Entry{Action: "approval.allow", ID: standing.ID, By: by.Name, Node: scope.Node, Detail: standing.String()})
	return standing, nil
}

// Standing lists the standing approvals that are in force, the soonest to end first.
func (b *Board) Standing() ([]Standing, error) {
	all := []Standing{}
	err := b.standing.Each("", func(_ string, s Standing) {
		if time.Now().Before(s.Expires) {
			all = append(all, s)
		}
	})
	slices.SortFunc(all, func(a, b Standing) int { return a.Expires.Compare(b.Expires) })
	return all, err
}

func (b *Board) covering(r Request) (*Standing, error) {
	if !r.canStand() {
		return nil, nil
	}
	all, err := b.Standing()
	for _, s := range all {
		names := func(pattern string) bool { return guard.Names(pattern, r.Command) }
		if guard.Names(s.Node, r.Node) && guard.Names(s.Device, r.Device) && slices.ContainsFunc(s.Commands, names) {
			return &s, nil
		}
	}
	return nil, err
}

// Revoke ends a standing approval.
func (b *Board) Revoke(by access.Caller, id string) error {
	removed, err := b.standing.DeleteFunc(func(s Standing) bool { return s.ID == strings.ToLower(id) })
	if err != nil {
		return err
	} else if removed == 0 {
		return nodeproto.Refuse(nodeproto.CodeNotFound, "there is no standing approval %.40q", id)
	}
	b.audit.Record(audit.Entry{Action: "approval.revoke", ID: id, By: by.Name})
	return nil
}

// Forget ends everything that names node, so that a later node of the same name
// inherits nothing.
func (b *Board) Forget(node string) error {
	b.Withdraw(node, nodeproto.Refuse(nodeproto.CodeUnknownNode, "the node %s was revoked", node))
	_, err := b.standing.DeleteFunc(func(s Standing) bool { return s.Node == node })
	return err
}

// Sweep forgets the standing approvals that have ended.
func (b *Board) Sweep() error {
	_, err := b.standing.DeleteFunc(func(s Standing) bool { return time.Now().After(s.Expires) })
	return err
}
