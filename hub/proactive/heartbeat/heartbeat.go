// Package heartbeat decides when an agent goes through its HEARTBEAT.md, and what that may cost.
package heartbeat

import (
	"errors"
	"strings"
	"time"

	"tendril/internal/lazy"
	"tendril/nodeproto"
)

// File is the checklist, in the agent's workspace.
const File = "HEARTBEAT.md"

const (
	allWell = "HEARTBEAT_OK"
	// maxAside is how many characters may come with allWell and be dropped with it.
	maxAside = 300
	maxPause = 24 * time.Hour
)

// Options are the section proactive.heartbeat.
type Options struct {
	// Every is zero for no heartbeat.
	Every nodeproto.Duration `json:"every"`
	// Tokens is the most that a day's heartbeats may use.
	Tokens int    `json:"tokens"`
	Model  string `json:"model"`
	// Goal covers what it changes.
	Goal string `json:"goal"`
}

// Defaults are the options that the config starts from.
var Defaults = Options{Every: nodeproto.Duration(30 * time.Minute), Tokens: 200_000}

// Check reports options that cannot work.
func (o Options) Check() error {
	switch {
	case o.Every != 0 && time.Duration(o.Every) < time.Minute:
		return errors.New("every must be a minute or more, or 0s for no heartbeat")
	case o.Tokens < 1:
		return errors.New("tokens must be 1 or more")
	}
	return nil
}

// Pulse is one agent's record, to be stored.
type Pulse struct {
	Last     time.Time `json:"last"`
	Failures int       `json:"failures,omitempty"`
	// Spent tokens are those of Day. Dearest is the most that one of its beats took.
	Day     string `json:"day,omitempty"`
	Spent   int    `json:"spent,omitempty"`
	Dearest int    `json:"dearest,omitempty"`
	// Said stands for the last finding that was passed on, at SaidAt.
	Said   string    `json:"said,omitempty"`
	SaidAt time.Time `json:"saidAt,omitzero"`
}

// Due reports whether a beat is. Each failure in a row doubles the pause.
func (p *Pulse) Due(o Options, now time.Time) bool {
	if p.Last.IsZero() || p.Last.After(now) {
		p.Last = now
	}
	every := time.Duration(o.Every)
	pause := every
	for range p.Failures {
		pause = max(min(2*pause, maxPause), every)
	}
	return every > 0 && now.Sub(p.Last) >= pause
}

// Affords reports whether today's cap has room for another beat like the dearest.
func (p *Pulse) Affords(o Options, now time.Time) bool {
	if day := now.Format(time.DateOnly); day != p.Day {
		p.Day, p.Spent, p.Dearest = day, 0, 0
	}
	return p.Spent+p.Dearest <= o.Tokens
}

// Count records a beat.
func (p *Pulse) Count(tokens int, failed bool) {
	p.Spent, p.Dearest = p.Spent+tokens, max(p.Dearest, tokens)
	if p.Failures++; !failed {
		p.Failures = 0
	}
}

// News reports whether a finding differs from the last one of the past day, and remembers it if so.
func (p *Pulse) News(finding string, now time.Time) bool {
	if finding == p.Said && now.Sub(p.SaidAt) < 24*time.Hour {
		return false
	}
	p.Said, p.SaidAt = finding, now
	return true
}

// scaffolding is what a template holds: front matter, comments, headings, fences, rules and empty items.
var scaffolding = lazy.Regexp(`(?m)\A---\r?\n(?s:.*?)\n---|<!--(?s:.*?)-->|^\s*(#+(\s.*)?|` + "```" + `\w*|[-*+_]*\s*(\[[ xX]?\])?)\s*$`)

// Prompt opens a beat. It is empty if the checklist has nothing to check.
func Prompt(checklist string) string {
	if checklist == "" || strings.TrimSpace(scaffolding().ReplaceAllString(checklist, "")) == "" {
		return ""
	}
	return "Go through this checklist. If nothing needs the owner, answer " + allWell + " and no more. Otherwise say briefly what does.\n\n" + checklist
}

// Finding is what of a reply is for the owner.
func Finding(reply string) string {
	bare := strings.Trim(reply, " \t\r\n*`_.!")
	rest := strings.TrimSuffix(strings.TrimPrefix(bare, allWell), allWell)
	if rest == bare {
		return strings.TrimSpace(reply)
	} else if rest = strings.Trim(rest, " \t\r\n*`_:"); len([]rune(rest)) > maxAside {
		return rest
	}
	return ""
}
