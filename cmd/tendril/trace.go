package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"tendril/hub/api"
	"tendril/hub/audit"
	"tendril/hub/traces"
	"tendril/internal/cli"
)

func (a *app) trace() *cobra.Command {
	return &cobra.Command{
		Use: "trace [ID]", Short: "Follow a message through models, approvals and commands", Args: cobra.MaximumNArgs(1),
		Long: `Follow a message through models, approvals and commands. ID is a message's id, or the "trace" of
a call or of a line in the audit log or a node's log. Without one it is the latest turn.`,
		RunE: func(c *cobra.Command, args []string) error {
			return ask(a, c, api.GetTrace, api.Identified{ID: cmp.Or(append(args, traces.Last)...)}, showTrace)
		},
	}
}

func showTrace(trace api.Trace) {
	type step struct {
		at                time.Time
		what, where, more string
	}
	var steps []step
	for _, r := range trace.Models {
		var sizes []string
		for _, part := range r.Parts {
			sizes = append(sizes, fmt.Sprintf("%s %d B", part.Name, part.Bytes))
		}
		more := fmt.Sprintf("%d tokens in, %d out, %d ms; %s", r.Usage.Input, r.Usage.Output, r.Milliseconds, strings.Join(sizes, ", "))
		steps = append(steps, step{r.Time, cmp.Or(r.Purpose, "model"), r.Model, cmp.Or(r.Error, more)})
	}
	for _, e := range trace.Audit {
		steps = append(steps, step{e.Time, e.Action, e.Node, strings.TrimSpace(fmt.Sprintf("%s %s %s", e.Command, e.Args, auditDetail(e)))})
	}
	slices.SortStableFunc(steps, func(a, b step) int { return a.at.Compare(b.at) })
	cli.Printf("Trace %s, from %s", trace.ID, when(steps[0].at))
	cli.Table(steps, "AFTER\tSTEP\tWHERE\tDETAIL", "", func(s step) []any {
		return []any{s.at.Sub(steps[0].at).Round(time.Millisecond), s.what, s.where, s.more}
	})
}

func auditDetail(e audit.Entry) string {
	if e.Error != nil {
		return string(e.Error.Outcome) + ": " + e.Error.Message
	}
	return e.Detail
}

func (a *app) verifyAudit() *cobra.Command {
	var since string
	var kept []audit.Head
	command := &cobra.Command{
		Use: "verify", Short: "Check that the audit log has not been edited, reordered or cut",
		Long: `Check the audit log's chain of hashes. It reads the files, so it needs no running hub.

Whoever can write the hub's home can write a whole new chain. Against that, keep the
head that this prints on another machine, and give it as --head later.`,
		RunE: func(*cobra.Command, []string) error {
			if _, err := time.Parse(time.DateOnly, since); since != "" && err != nil {
				return cli.Usage("--since takes a day, such as 2026-03-01")
			} else if a.hub.URL != "" {
				return cli.Usage("this reads the hub's files, so run it on the hub's machine or on a copy of its home")
			}
			report, err := audit.Verify(filepath.Join(a.hub.Home, "audit"), since, kept...)
			if err != nil {
				return err
			} else if len(report.Problems) > 0 {
				err = errors.New("the audit log is not as it was written")
			}
			return errors.Join(err, a.print(report, func() { showVerified(report) }))
		},
	}
	command.Flags().StringVar(&since, "since", "", "begin at this `DAY`, as when older files have been moved away")
	command.Flags().Func("head", "a `HEAD` that this printed earlier, which must still be in the log", func(text string) error {
		head, err := audit.ParseHead(text)
		kept = append(kept, head)
		return err
	})
	return command
}

func showVerified(r audit.Report) {
	for _, problem := range r.Problems {
		cli.Printf("%s", problem)
	}
	cli.Printf("Chained entries: %d. Older lines, which cannot be checked: %d. Torn lines: %d.", r.Entries, r.Unchained, r.Torn)
	if r.Expired.Seq > 0 {
		cli.Printf("The log says that entries up to %d were removed under disk.audit.", r.Expired.Seq)
	}
	for _, hub := range slices.Sorted(maps.Keys(r.ExpiredElsewhere)) {
		cli.Printf("The chain of %s says that entries up to %d were removed under disk.audit.", hub, r.ExpiredElsewhere[hub].Seq)
	}
	if r.Anchored < r.Head.Seq {
		cli.Printf("Only entries up to %d have been noted as the head; a cut after that would not show yet.", r.Anchored)
	}
	if len(r.Problems) == 0 && r.Entries > 0 {
		cli.Printf("The chain is whole. Head: %s", r.Head)
	}
}
