package routing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tendril/hub/channels"
	"tendril/internal/lazy"
)

// Explanation is a decision, for people.
type Explanation struct {
	Agent      string `json:"agent"`
	SessionKey string `json:"sessionKey"`
	MatchedBy  Tier   `json:"matchedBy"`
	// Agents has more than one in a broadcast.
	Agents  []string `json:"agents"`
	Binding *Binding `json:"binding,omitempty"`
	Reason  string   `json:"reason"`
}

// Explain routes q, and says why it went that way.
func (t *Table) Explain(q Query) Explanation {
	d := t.Route(q)
	e := Explanation{Agent: d.Session.Agent, SessionKey: d.Session.String(), MatchedBy: d.MatchedBy, Agents: d.Agents()}
	switch {
	case d.Broadcast != nil:
		e.Reason = fmt.Sprintf("a %s broadcast names this peer, and comes before all bindings", cmp.Or(d.Broadcast.Strategy, "parallel"))
	case d.Binding >= 0:
		e.Binding = &t.Bindings[d.Binding]
		e.Reason = fmt.Sprintf("binding %d (%s) matches by %s, and none is more exact", d.Binding+1, e.Binding, d.MatchedBy)
	default:
		e.Reason = fmt.Sprintf("no binding matches the %s account %q, so the first agent answers", q.Account.Type, q.Account.Name)
	}
	if q.Chat.Kind == channels.Direct && q.Chat.ID != "" {
		standing := "not an owner, so has a session apart"
		if t.IsOwner(q.Account.Member(q.Chat.ID)) {
			standing = "an owner"
		}
		e.Reason += fmt.Sprintf("; %s is %s (dmScope %s)", q.Account.Member(q.Chat.ID), standing, t.scope)
	}
	if first := t.Account(q.Account.Type, ""); slices.Contains(t.Accounts, first) && !slices.Contains(t.Accounts, q.Account) {
		e.Reason += fmt.Sprintf("; no entry under channels is the account %q, so you may mean --account %s", q.Account.Name, first.Name)
	}
	return e
}

// Asked is the account that a question about routing means. With no name it is the default
// one, whether or not that has an entry, so the answer does not hang on the entries' order.
func (t *Table) Asked(channel, name string) Account {
	_, implied := t.resolve(channel)
	a := t.Account(channel, cmp.Or(name, implied, DefaultAccount))
	if slices.Contains(t.Accounts, a) || slices.ContainsFunc(t.Bindings, func(b Binding) bool { return strings.EqualFold(b.Account, a.Name) }) {
		return a
	}
	return t.Account(channel, NormalID(a.Name, DefaultAccount)) // as an import wrote it
}

// KindOf is the kind of chat that a question means if it does not say: what the id shows,
// or else what a binding calls that peer.
func (t *Table) KindOf(q Query) channels.Kind {
	platform := q.Account.Type
	if kind := channels.KindOf(platform, q.Chat.ID); kind != channels.Direct {
		return kind
	}
	for _, account := range [...]string{q.Account.Name, ""} {
		for _, at := range t.index[key{ByPeer, platform, account, peerKey(platform, channels.Chat{ID: q.Chat.ID}), ""}] {
			if kind := t.Bindings[at].Kind; kind != "" {
				return kind
			}
		}
	}
	if q.Guild != "" || q.Parent != "" {
		return channels.Channel
	}
	return channels.Direct
}

var notInID = lazy.Regexp(`[^a-z0-9_-]+`)

// NormalID spells the id of an agent or an account as OpenClaw does.
func NormalID(id, otherwise string) string {
	id = strings.ToLower(strings.TrimSpace(id))
	if len(id) > 64 || notInID().MatchString(id) || strings.IndexAny(id, "-_") == 0 {
		id = strings.Trim(notInID().ReplaceAllString(id, "-"), "-")
	}
	return cmp.Or(id[:min(len(id), 64)], otherwise)
}
