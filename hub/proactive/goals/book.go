package goals

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"tendril/hub/audit"
	"tendril/internal/lazy"
	"tendril/internal/store"
	"tendril/internal/suggest"
	"tendril/nodeproto"
)

const format = 1

// Book is the stored goals. It is safe for concurrent use, and reading waits for no write.
type Book struct {
	table store.Table[Goal]
	audit *audit.Log

	writing sync.Mutex
	current atomic.Pointer[shelf]
}

// shelf is the goals by id. It is replaced, never changed.
type shelf map[string]Goal

// Open reads the goals.
func Open(db *store.DB, log *audit.Log) (*Book, error) {
	b, all := &Book{table: store.NewTable[Goal](db, "goals"), audit: log}, shelf{}
	err := b.table.Each("", func(id string, g Goal) { all[id] = g })
	for _, g := range all {
		if g.Version > format {
			return nil, fmt.Errorf("the goal %s was stored by a newer version of Tendril", g.ID)
		}
	}
	b.current.Store(&all)
	return b, err
}

// All lists the goals, each followed by those that serve it.
func (b *Book) All() []Goal { return b.current.Load().under("") }

func (s shelf) under(parent string) (all []Goal) {
	var ids []string
	for id, g := range s {
		if g.Parent == parent {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	for _, id := range ids {
		all = append(append(all, s[id]), s.under(id)...)
	}
	return all
}

// Get returns a goal.
func (b *Book) Get(id string) (Goal, error) {
	all := *b.current.Load()
	g, found := all[id]
	if !found {
		return g, nodeproto.Refuse(nodeproto.CodeNotFound, "there is no goal or schedule %.80q%s", id, suggest.Hint(id, slices.Sorted(maps.Keys(all))))
	}
	return g, nil
}

// Stack returns a goal and those above it, or nothing.
func (b *Book) Stack(id string) (stack Stack) {
	all := *b.current.Load()
	for g, found := all[id]; found; g, found = all[g.Parent] {
		stack = append(stack, g)
	}
	return stack
}

// Draft is a goal that is yet to be stored.
type Draft struct {
	Spec
	Replace bool `json:"replace,omitempty" jsonschema:"take the place of the one with this id"`
}

// Settle checks a draft, and returns it as it would be stored. now is in the hub's zone.
func (b *Book) Settle(d Draft, workspace string, now time.Time) (_ Draft, err error) {
	all := *b.current.Load()
	d.ID = cmp.Or(d.ID, all.freeID(d.Text))
	if err := cmp.Or(d.check(), d.pin(workspace)); err != nil {
		return d, err
	} else if d.When, err = d.settle(now); err != nil {
		return d, err
	}
	switch old, exists := all[d.ID]; {
	case exists && !d.Replace:
		return d, bad("there is a goal or schedule %s already; choose another id, or replace it", d.ID)
	case exists && old.Agent != d.Agent:
		return d, bad("%s belongs to the agent %s", d.ID, old.Agent)
	case !exists && len(all) >= MaxGoals:
		return d, nodeproto.Refuse(nodeproto.CodeTooLarge, "there are %d goals and schedules already", MaxGoals)
	}
	if d.Parent != "" {
		if _, err := b.Get(d.Parent); err != nil {
			return d, err
		}
	}
	next := maps.Clone(all)
	next[d.ID] = Goal{Spec: d.Spec}
	for _, g := range next {
		if g.Parent != "" && (g.ID == d.ID || g.Parent == d.ID) {
			err = cmp.Or(err, fits(g.Spec, next[g.Parent].Spec, workspace))
		}
	}
	return d, err
}

// fits keeps the levels in order, which also rules out cycles.
func fits(child, parent Spec, workspace string) error {
	switch {
	case child.Agent != parent.Agent:
		return bad("%s belongs to the agent %s", parent.ID, parent.Agent)
	case parent.Level() == Task:
		return bad("%s has a check, so it is a task, and nothing can be under it", parent.ID)
	case parent.Level() == Strategy && child.Level() != Task:
		return bad("under the strategy %s, %s must be a task: give it a check", parent.ID, child.ID)
	}
	if what := child.beyond(parent.Scope, workspace); what != "" {
		return bad("%s cannot be wider than %s, which does not cover %q", child.ID, parent.ID, what)
	}
	return nil
}

var word = lazy.Regexp(`[a-z][a-z0-9]{0,11}`)

func (s shelf) freeID(text string) string {
	base := cmp.Or(strings.Join(word().FindAllString(strings.ToLower(text), 4), "-"), "goal")
	id := base
	for n := 2; s[id].ID != ""; n++ {
		id = fmt.Sprintf("%s-%d", base, n)
	}
	return id
}

// Put settles a draft and stores it.
func (b *Book) Put(d Draft, asker Asker, workspace string, now time.Time) (Goal, error) {
	b.writing.Lock()
	defer b.writing.Unlock()
	d, err := b.Settle(d, workspace, now)
	if err != nil {
		return Goal{}, err
	}
	g := (*b.current.Load())[d.ID]
	g.Spec, g.Asker, g.Changed = d.Spec, asker, now
	return b.store(asker.By, g)
}

// Amend changes what does not bear on a goal's place in the stack.
func (b *Book) Amend(by, id string, change func(*Goal)) error {
	b.writing.Lock()
	defer b.writing.Unlock()
	g, err := b.Get(id)
	if err != nil {
		return err
	}
	change(&g)
	if err = g.check(); err == nil {
		_, err = b.store(by, g)
	}
	return err
}

func (b *Book) store(by string, g Goal) (Goal, error) {
	g.Version, g.Revision = format, g.Revision+1
	if err := b.table.Put(g.ID, g); err != nil {
		return g, err
	}
	next := maps.Clone(*b.current.Load())
	next[g.ID] = g
	b.current.Store(&next)
	whole, err := nodeproto.Marshal(g)
	b.audit.Record(audit.Entry{Action: "goal.set", ID: g.ID, By: by, Args: whole})
	return g, err
}

// Remove removes a goal that nothing serves.
func (b *Book) Remove(by, id string) error {
	b.writing.Lock()
	defer b.writing.Unlock()
	next := maps.Clone(*b.current.Load())
	if _, err := b.Get(id); err != nil {
		return err
	} else if children := next.under(id); children != nil {
		return bad("%s serves %s: remove that first", children[len(children)-1].ID, id)
	} else if err := b.table.Delete(id); err != nil {
		return err
	}
	delete(next, id)
	b.current.Store(&next)
	b.audit.Record(audit.Entry{Action: "goal.remove", ID: id, By: by})
	return nil
}
