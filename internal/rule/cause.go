package rule

import (
	"slices"
	"time"
)

// What counts as a rule feeding itself.
const (
	// maxRounds is how often one rule may act in one chain of causes.
	maxRounds = 3
	// maxChain is the length of the longest chain.
	maxChain = 256
	// maxEchoes is how often one firing may, through events, fire one other rule.
	// Without it, a few layers of patterns could multiply an event without end.
	maxEchoes = 256
	// causeLife is how long a cause lasts. A slower cycle, such as a pump that
	// rests and runs by its own state, is taken to be meant.
	causeLife = 10 * time.Second
)

// Cause is the chain of rules that led to an effect. A nil Cause is the world
// outside, which may fire a rule as often as it likes.
//
// Pass an effect's Cause with an event that its steps produced, and with the
// first sample that shows the value that they wrote to an output.
type Cause struct {
	rule   string
	at     time.Duration
	length int
	parent *Cause
}

// then returns the chain after rule has acted, and whether that makes it a loop.
func (c *Cause) then(rule string, now time.Duration) (next *Cause, loop bool) {
	next = &Cause{rule: rule, at: now, length: 1}
	if c != nil && now-c.at <= causeLife {
		next.parent, next.length = c, c.length+1
	}
	rounds := 0
	for link := next; link != nil; link = link.parent {
		if link.rule == rule {
			rounds++
		}
	}
	return next, rounds > maxRounds || next.length > maxChain
}

// lastRound lists the chain since its latest rule acted before, or all of it.
func (c *Cause) lastRound() []string {
	rules := []string{c.rule}
	for link := c.parent; link != nil; link = link.parent {
		if rules = append(rules, link.rule); link.rule == c.rule {
			break
		}
	}
	slices.Reverse(rules)
	return rules
}
