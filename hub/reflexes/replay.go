package reflexes

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"tendril/hub/fleet"
	"tendril/hub/history"
	"tendril/internal/rule"
	"tendril/nodeproto"
)

const (
	week = 7 * 24 * time.Hour
	// maxSamples is the most that are replayed one by one. A longer history is thinned.
	maxSamples = 3_000_000
)

// Replay is what a reflex would have done, had it been there.
type Replay struct {
	// Summary says it all in a sentence.
	Summary string    `json:"summary"`
	Since   time.Time `json:"since"`
	Until   time.Time `json:"until"`
	Fired   int       `json:"fired"`
	// Times are the first [rule.MaxTimes] firings.
	Times []time.Time `json:"times,omitempty"`
	// Active is how long its steps would have been in force.
	Active nodeproto.Duration `json:"active"`
	// Missing are the readings and events that it needs and of which there is no history.
	Missing []string `json:"missing,omitempty"`
	// Thinned, if set, is the stretch of which only the extremes and last value were replayed.
	Thinned nodeproto.Duration `json:"thinned,omitempty"`
}

func (s *Service) replay(ctx context.Context, node fleet.Node, spec nodeproto.ReflexSpec, span history.Span) (*Replay, error) {
	now := time.Now()
	if span = span.Closed(now, week); span.Until.After(now) {
		span.Until = now
	}
	if !span.Since.Before(span.Until) {
		return nil, nodeproto.Refuse(nodeproto.CodeBadArgs, "the time to replay must begin in the past")
	}
	grain, err := s.History.Grain(node.Name, span.Since)
	if err != nil {
		return nil, err
	}
	t := &tape{history: s.History, node: node, spec: spec, span: span, step: grain}
	report, err := t.play(ctx)
	if err == nil && t.overflowed {
		t = &tape{history: s.History, node: node, spec: spec, span: span, step: time.Minute}
		report, err = t.play(ctx)
	}
	if err != nil {
		return nil, err
	}
	r := &Replay{
		Since: span.Since.UTC(), Until: report.Until.UTC(), Fired: report.Fired, Times: report.Times, Active: nodeproto.Duration(report.Active),
		Missing: slices.DeleteFunc(slices.Clone(t.needs), func(name string) bool { return t.found[name] }),
	}
	if t.first.After(span.Since) {
		r.Since = t.first
	}
	if t.samples > 0 {
		r.Thinned = nodeproto.Duration(t.step)
	}
	r.Summary = r.summarise(t, report, now)
	return r, nil
}

func (r *Replay) summarise(t *tape, report rule.Report, now time.Time) string {
	length := t.span.Until.Sub(t.span.Since)
	period := "the last " + history.FormatPeriod(length.Round(time.Second))
	if now.Sub(t.span.Until) > time.Minute {
		period = "those " + history.FormatPeriod(length.Round(time.Second))
	}
	missing := "there is no history of " + strings.Join(r.Missing, " or ")
	if len(r.Missing) > 0 && len(t.found) == 0 {
		return "cannot be replayed: " + missing + " in " + period
	}
	switch covered := history.FormatPeriod(r.Until.Sub(r.Since).Round(time.Second)); {
	case report.Until.Before(t.span.Until):
		period = "the first " + covered + " alone"
	case t.samples > 0 && r.Since.Sub(t.span.Since) > length/10:
		period = "the " + covered + " of history that there is"
	}

	text := "would not have fired in " + period
	if r.Fired == 1 {
		text = "would have fired once in " + period
	} else if r.Fired > 1 {
		text = fmt.Sprintf("would have fired %d times in %s", r.Fired, period)
	}
	if report.Active >= time.Second {
		text += ", and been active for " + history.FormatPeriod(report.Active.Round(time.Second))
	}
	if report.Stopped {
		text += "; it sets itself off, and would have been stopped"
	}
	if len(r.Missing) > 0 {
		text += "; " + missing
	}
	if r.Thinned > 0 {
		text += "; that is an estimate, from history thinned to steps of " + history.FormatPeriod(t.step)
	}
	return text
}
